"""What `pr` says of a branch that has landed, holds another loop's work, or lacks some of its own."""

import pytest

from tests.support.loops import ScriptedAgent, add_ralph
from tests.support.merging import ADD_FILE, Merging


@pytest.fixture(autouse=True)
def origin(box):
    box.git("clone", "-q", "--bare", box.repo, box.root / "origin.git")
    box.git("remote", "add", "origin", box.root / "origin.git")
    box.git("fetch", "-q", "origin")


def test_a_branch_that_was_squashed_into_the_remotes_base_is_not_proposed(box):
    merging = Merging(box)
    merging.finish()
    merging.merge("--squash", "--keep")
    box.git("push", "-q", "origin", "main")
    assert "that main lacks" in box.loopctl("pr", expect=1).stderr
    assert box.git("ls-remote", "origin", "loop/auth") == ""


def test_an_earlier_loops_work_and_a_stash_are_named(box):
    merging = Merging(box, {"docs/task:1": f"touch x; git stash -qu; {ADD_FILE}"})
    merging.finish("auth")
    merging.finish("docs", "--after=auth")
    said = box.loopctl("pr", "docs").stderr
    assert "also holds the work of auth" in said
    assert "left work in a stash" in said


def test_a_plugins_loop_has_the_branch_of_its_worktree_pushed(box):
    add_ralph(box.add_worktree())
    ScriptedAgent(box, {"*": ADD_FILE}).resume()
    result = box.json("pr", box.json("status")["loops"][0]["id"])
    assert box.git("ls-remote", "origin", result["branch"]).startswith(result["commit"])
