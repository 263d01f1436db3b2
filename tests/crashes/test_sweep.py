"""Kill each command, or fill the disk, at its first write or program start, then at its second, and so on."""

import itertools
import signal
import subprocess

import pytest

from tests.crashes.faults import CRASHED, fill_disk, kill, run_with_fault
from tests.crashes.scenarios import SCENARIOS
from tests.support.loops import configure
from tests.support.sandbox import read_tree, write_files
from tests.support.uncommitted_work import state_of

FEWEST_POINTS = 10


def branches(box):
    return set(box.git("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads").splitlines())


def visible(box):
    """What is where, in the user's eyes. A repeated review keeps the earlier one beside it, as NAME.1."""
    names = {name for name in read_tree(box.repo) if not name.endswith(".1")}
    return names, branches(box), box.git("status", "--porcelain"), box.git("worktree", "list")


@pytest.mark.parametrize("fault", [kill, fill_disk])
@pytest.mark.parametrize("name", SCENARIOS)
def test_sweep(small_disk, box, tmp_path_factory, name, fault):
    outside = tmp_path_factory.mktemp("sweep")
    configure(box, backoff_seconds=0)
    scenario = SCENARIOS[name](box, outside / "turns")
    box.git("worktree", "add", "-q", bystander := box.root / "bystander")
    for checkout in (box.repo, bystander):
        write_files(checkout, {"README.md": "staged", "mine.txt": "untracked"})
        box.git("add", "README.md", cwd=checkout)
    subprocess.run(["cp", "-a", f"{box.root}/.", outside / "start"], check=True)

    def users_own():
        files = {name: (box.repo / name).read_bytes() for name in ("README.md", "mine.txt", ".git/index")}
        return files, state_of(box, bystander)

    own, kept_branches = users_own(), {line for line in branches(box) if not line.startswith(scenario.leaving_branches)}
    assert run_with_fault(box, scenario.arguments).code == 0
    undisturbed, complaints = visible(box), 0

    for point in itertools.count(1):
        subprocess.run(["sh", "-c", 'rm -rf "$0"/* && cp -a "$1"/. "$0"', box.root, outside / "start"], check=True)
        first = run_with_fault(box, scenario.arguments, fault, point)
        if not first.struck:
            break
        (box.root / "filler").unlink(missing_ok=True)
        complaints += "space" in first.output
        try:
            assert first.code != CRASHED
            assert first.code in (0, -signal.SIGKILL) or "Error: " in first.output or "Next: " in first.output
            assert (users_own(), kept_branches - branches(box)) == (own, set())
            box.git("fsck", "--no-dangling")
            seen = scenario.after_fault()
            second = run_with_fault(box, scenario.arguments)
            assert second.code in scenario.rerun_codes, second.output
            assert visible(box) == undisturbed, second.output
            scenario.after_rerun(seen)
        except BaseException as failure:
            failure.add_note(f"At point {point}, {first.struck}, with exit {first.code}:\n{first.output}")
            raise
    print(f"{name}, {fault.__name__}: {point - 1} points")
    assert point > FEWEST_POINTS
    assert complaints or fault is kill, "the disk was never found full"
