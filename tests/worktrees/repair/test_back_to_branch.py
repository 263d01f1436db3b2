"""An agent that leaves the loop's branch keeps its work, and no other branch is touched."""

import pytest

from loopctl.config import Config
from loopctl.repository import find_repository
from loopctl.worktrees.repair.repair import bring_back_to_branch
from tests.support.reviewing import Reviewed, commit
from tests.support.sandbox import write_files


def test_commits_on_a_branch_of_the_agents_own_stay_with_the_loop_and_the_task_does_not_run_again(box):
    loop = Reviewed(box, f"git switch -qc mine; {commit('a')}; echo draft > draft", commit("b")).start()
    assert (loop.agent.steps, loop.files_on_branch) == (["task:1", "task:2"], {"a", "b"})
    assert "it is on mine, not on loop/plan" in loop.output
    assert box.git("rev-parse", "mine") == box.git("rev-parse", "loop/plan^")
    assert loop.git("status", "--porcelain", "--branch") == "## loop/plan\n?? draft"


@pytest.mark.parametrize(
    "leave",
    [
        "git switch -q --detach",
        "git switch -qc mine main",
        "git switch -q --detach main",
        "git branch -m mine",
        "git switch -qc mine; git branch -qD loop/plan",
        "git switch -qc mine main; git branch -qD loop/plan",
    ],
)
def test_the_loops_branch_has_all_the_work_however_it_was_left(box, leave):
    loop = Reviewed(box, commit("a"), f"{leave}; {commit('b')}", f"test -f a -a -f b && {commit('c')}").start()
    assert (loop.files_on_branch, len(loop.agent.steps), loop.kinds) == ({"a", "b", "c"}, 3, [])
    assert loop.git("status", "--porcelain", "--branch") == "## loop/plan"


def test_an_amended_commit_counts_as_the_agent_left_it(box):
    amend = "git switch -qc mine; echo better > a; git commit -qa --amend -m Better"
    loop = Reviewed(box, commit("a"), amend).start()
    assert (box.git("show", "loop/plan:a"), loop.kinds) == ("better", [])


@pytest.mark.parametrize("leave", ["git switch -q release", "git switch -qc mine release"])
def test_a_branch_of_the_users_gives_only_the_agents_commits_and_is_not_moved(box, leave):
    box.git("switch", "-qc", "release")
    box.commit({"users": "unreleased"})
    box.git("switch", "-q", "main")
    where = f"git rev-parse release > {box.root}/release"
    loop = Reviewed(box, f"{leave}; {commit('a')}; {commit('a', 'again')}; {where}").start()
    assert (loop.files_on_branch, box.git("show", "loop/plan:a")) == ({"a"}, "again")
    assert box.git("log", "--format=%an %s", "main..loop/plan") == "Test Add a\nTest Add a"
    assert (box.git("rev-parse", "release"), loop.kinds) == ((box.root / "release").read_text().strip(), [])


def test_resume_after_a_kill_takes_the_commits_along(box):
    loop = Reviewed(box, [f"git switch -qc mine; {commit('a')}; hang away", "test -f a && promise"])
    loop.start_and_kill_at("away")
    assert loop.kinds == ["off_branch"]
    assert "bring it back onto loop/plan" in loop.agent.resume("--dry-run").stdout
    assert loop.git("branch", "--show-current") == "mine"
    loop.agent.resume()
    assert (loop.files_on_branch, loop.kinds) == ({"a"}, [])


def test_a_conflict_loses_nothing_and_the_printed_remedy_brings_the_work(box):
    loop = Reviewed(box, commit("a"), f"git switch -qc mine main; {commit('a', 'other')}", commit("c")).start(expect=1)
    assert "their commits conflict" in loop.output
    assert "`git merge mine`" in loop.output
    assert (box.git("show", "loop/plan:a"), box.git("show", "mine:a")) == ("a", "other")
    assert (loop.kinds, "off its branch" in loop.table) == (["off_branch"], True)
    loop.agent.resume(expect=1)

    loop.git("switch", "loop/plan")
    loop.git("merge", "-Xtheirs", "mine")
    loop.agent.resume()
    assert (loop.agent.steps, loop.kinds) == (["task:1", "task:2", "task:3"], [])


def test_an_agent_may_finish_a_merge_on_its_own_branch_in_the_next_turn(box):
    begin = f"git switch -qc mine main; {commit('a', 'other')}; git merge -q loop/plan"
    loop = Reviewed(box, commit("a"), [begin, f"{commit('a', 'both')}; promise"]).start()
    assert (box.git("show", "loop/plan:a"), loop.kinds) == ("both", [])


@pytest.mark.parametrize("start", ["main", "release"])
def test_a_return_that_was_killed_after_moving_the_branch_adds_nothing_twice(box_with_each_git, start):
    box = box_with_each_git
    worktree = box.add_worktree()
    box.commit({"README.md": "hello\n" + "\n" * 9}, cwd=worktree)
    box.git("switch", "-qc", "release")
    box.commit({"users": "unreleased"})
    box.git("switch", "-q", "main")
    box.git("switch", "-qc", "mine", start, cwd=worktree)
    for text in ("first", "second"):
        box.commit({"a": text}, cwd=worktree)
    write_files(worktree, {"draft": "kept"})

    def bring_back():
        return bring_back_to_branch(find_repository(str(box.repo)), Config(), str(worktree), "loop/work", "main")

    assert bring_back().changed
    tip = box.git("rev-parse", "loop/work")
    box.git("switch", "-q", "mine", cwd=worktree)
    assert bring_back().changed
    assert (box.git("rev-parse", "HEAD", cwd=worktree), (worktree / "draft").read_text()) == (tip, "kept")
    assert bring_back() is None


def test_recover_never_moves_a_branch_that_the_user_names(box):
    worktree = box.add_worktree()
    box.git("branch", "users")
    box.commit({"a": "a"}, cwd=worktree)
    assert "not on users" in box.loopctl("recover", "--branch", "users", worktree, expect=1).stderr
    assert box.git("rev-parse", "users") == box.git("rev-parse", "main")
