"""Merging a loop of which a part has landed, or that holds work which is not its own, or lacks some that is."""

import pytest

from tests.support.loops import ScriptedAgent, add_ralph, status_of
from tests.support.merging import ADD_FILE, Merging

REMOVE_DEBUG = "git rm -q debug.txt; git commit -qm 'Remove it'; promise"


def files_on_main(box):
    return set(box.git("ls-tree", "--name-only", "main").split())


@pytest.mark.parametrize("flags", [(), ("--squash",)])
@pytest.mark.parametrize("elsewhere", ["merge --squash loop/auth", "cherry-pick -n main..loop/auth"])
def test_a_follow_up_lands_though_it_takes_back_part_of_what_was_squashed_elsewhere(box, elsewhere, flags):
    merging = Merging(box, {"task:1": f"touch debug.txt; {ADD_FILE}", "task:2": REMOVE_DEBUG})
    merging.finish()
    box.git(*elsewhere.split())
    box.git("commit", "-qm", "Squashed")
    box.loopctl("resume", "auth", "-m", "Remove debug.txt")
    merging.merge(*flags)
    assert {"auth.txt", "debug.txt"} & files_on_main(box) == {"auth.txt"}
    assert box.git("branch", "--list", "loop/*") == ""


def test_the_plan_names_the_loop_whose_work_comes_along_and_a_squash_waits_for_it(box):
    merging = Merging(box)
    merging.finish("auth")
    merging.finish("docs", "--after=auth")
    assert "`loopctl merge auth` first" in merging.refused("--squash", name="docs")["hint"]
    assert "That includes the work of auth: 1 commit that main lacks" in merging.merge(name="docs").stdout
    assert status_of(box, "auth")["next"] == "loopctl clean auth"


def test_the_plan_names_commits_that_another_base_lacks(box):
    box.git("branch", "release")
    box.commit({"unreleased.txt": "new\n"})
    merging = Merging(box)
    merging.finish()
    assert box.json("merge", "--into=release", "--dry-run")["inherited"] == 1


@pytest.mark.parametrize(
    "stray",
    [
        "echo x > x; git stash -qu",
        "git switch -qc feat; echo x > x; git add x; git commit -qm x; git switch -q -",
    ],
)
def test_work_that_lies_elsewhere_is_named_and_keeps_the_loop_until_it_is_brought_in(box, stray):
    merging = Merging(
        box, {"task:1": f"{stray}; {ADD_FILE}", "task:2": "echo x > x; git add x; git commit -qm x; promise"}
    )
    merging.finish()
    result = merging.merge()
    assert "loop's branch lacks" in result.stderr
    assert "Keep the loop, since some of its work is not on its branch" in result.stdout
    assert "not on its branch" in box.loopctl("clean", "--dry-run").stdout
    following = status_of(box)["next"]
    assert following.startswith("loopctl resume auth -m 'Bring in your work from ")

    box.run("sh", "-c", following)
    merging.merge()
    assert "x" in files_on_main(box)
    assert box.json("status")["loops"] == []


def test_a_plugins_loop_that_names_no_branch_is_offered_for_merging(box):
    worktree = box.add_worktree()
    add_ralph(worktree)
    ScriptedAgent(box, {"*": ADD_FILE}).resume()
    status = status_of(box)
    assert status["next"] == f"loopctl merge {status['id']}"
    assert "has not landed" in box.loopctl("clean", "--dry-run").stdout
    box.run("sh", "-c", f"{status['next']} --yes")
    assert f"{status['id']}.txt" in files_on_main(box)


def test_a_base_that_is_only_on_the_remote_is_named_with_the_way_to_make_it(box):
    box.git("remote", "add", "origin", box.repo)
    box.git("update-ref", "refs/remotes/origin/develop", "main")
    merging = Merging(box)
    merging.finish("auth", "--base=origin/develop")
    status = status_of(box)
    assert "there is no local branch develop" in status["why"]
    assert status["next"] == "loopctl merge auth --into BRANCH"
    assert "`git branch develop origin/develop`" in merging.refused()["hint"]
