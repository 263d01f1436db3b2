"""Kill a handoff, or the taking up of one, ahead of each change that it makes, and run it again."""

import itertools
import shutil
import signal
import subprocess

import pytest

from tests.crashes.faults import is_change, kill, run_with_fault
from tests.crashes.remote_scenarios import SCENARIOS
from tests.support.sandbox import read_tree

FEWEST_POINTS = 10


def visible(box):
    return set(read_tree(box.repo)), box.git("worktree", "list"), box.git("for-each-ref", "refs/heads")


def litter(box):
    return [*box.repo.glob(".git/loopctl-*"), *box.repo.glob(".git/worktrees/loopctl-tmp-*")]


@pytest.mark.parametrize("fault", [kill])
@pytest.mark.parametrize("name", SCENARIOS)
def test_sweep(small_disk, box, tmp_path_factory, name, fault):
    start = tmp_path_factory.mktemp("sweep") / "start"
    scenario = SCENARIOS[name](box)
    shutil.rmtree(box.root / "other", ignore_errors=True)  # It has done its part, and would only be copied.
    subprocess.run(["cp", "-a", f"{box.root}/.", start], check=True)
    first = run_with_fault(box, scenario.arguments)
    assert first.code == 0, first.output
    undisturbed = visible(box)

    for point in itertools.count(1):
        subprocess.run(["sh", "-c", 'rm -rf "$0"/* && cp -a "$1"/. "$0"', box.root, start], check=True)
        first = run_with_fault(box, scenario.arguments, fault, point, counts=is_change)
        if not first.struck:
            break
        try:
            assert first.code == -signal.SIGKILL
            seen = scenario.after_fault()
            second = run_with_fault(box, scenario.arguments)
            assert second.code == 0, second.output
            assert visible(box) == undisturbed, second.output
            assert litter(box) == []
            scenario.after_rerun(seen)
        except BaseException as failure:
            failure.add_note(f"At point {point}, {first.struck}:\n{first.output}")
            raise
    print(f"{name}: {point - 1} points")
    assert point > FEWEST_POINTS
