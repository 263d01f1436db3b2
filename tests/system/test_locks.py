"""Commands lock through filelock and hooks with flock itself, on the same files."""

import itertools
import sys

import pytest

from tests.support.hooks import checkpointed, count_python_starts, fire, loopctl
from tests.support.sandbox import wait_for, write_files

HOLDER = """
import os, sys, time
from loopctl.errors import BusyError
from loopctl.system import locks

role, path, release = sys.argv[1:]
if role == "hook":
    locks.lock_without_filelock()
try:
    with locks.Lock(path, "the test's lock", wait=0.05):
        print("held with", "filelock" if "filelock" in sys.modules else "flock", flush=True)
        while not os.path.exists(release):
            time.sleep(0.01)
except BusyError as error:
    print(error.message)
"""
HELD = {"command": "held with filelock\n", "hook": "held with flock\n"}


def imported_modules(stderr):
    return {line.rpartition("|")[2].strip() for line in stderr.splitlines()}


@pytest.mark.parametrize(("first", "second"), list(itertools.product(HELD, repeat=2)))
def test_commands_and_hooks_exclude_each_other(box, first, second):
    path, release = box.root / "locks/one", box.root / "release"
    holder = box.spawn(sys.executable, "-c", HOLDER, first, path, release)
    assert wait_for(lambda: holder.log.read_text().endswith("\n") and holder.log.read_text()) == HELD[first]
    contender = (sys.executable, "-c", HOLDER, second, path, box.root)

    assert box.run(*contender).stdout == "Another loopctl process holds the test's lock\n"

    release.touch()
    holder.wait(30)
    assert path.exists()
    assert box.run(*contender).stdout == HELD[second]


def test_a_real_command_locks_through_filelock_and_a_real_hook_without_it(box):
    write_files(box.repo, {"new.txt": "by the command"})
    command = box.run(sys.executable, "-X", "importtime", "-m", "loopctl", "checkpoint")
    assert "filelock" in imported_modules(command.stderr)

    loopctl(box, "install-hooks")
    count_python_starts(box)
    python = box.root / "counting-python"
    python.write_text(python.read_text().replace('"$@"', '-X importtime "$@"'))
    write_files(box.repo, {"new.txt": "by the hook"})
    imported = imported_modules(fire(box, "stop").stderr)

    assert "by the hook" in checkpointed(box, "new.txt")
    assert "loopctl.system.locks" in imported
    assert "filelock" not in imported
