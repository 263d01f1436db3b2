import json
import shutil

import pytest

from loopctl.agents.registry import AGENT_NAMES
from loopctl.config import load_config
from loopctl.loops.discovery import LoopEntry, Loss
from loopctl.loops.record.parts import LastSeen
from loopctl.loops.record.transitions import Record
from loopctl.operations.clean import apply_clean
from loopctl.operations.clean_plan import is_over, plan_clean
from loopctl.repository import find_repository
from tests.support.loops import (
    COMMIT,
    ScriptedAgent,
    add_phases,
    add_ralph,
    add_session,
    phases_worktree,
    status_of,
    worktree_of,
)
from tests.support.sandbox import read_tree, write_files


def test_clean_keeps_unmerged_commits_uncommitted_work_and_unfinished_loops(box):
    agent = ScriptedAgent(box, {"*": COMMIT, "running/task:1": "hang running"})
    for name in ("merged", "unmerged"):
        box.loopctl("start", "Do", "--name", name, agent.flag)
    box.git("merge", "-q", "loop/merged")
    box.loopctl("start", "Do", "--name", "running", "--no-launch")
    agent.resume_until("running", "running")
    orphan = box.add_worktree("orphan")
    write_files(worktree_of(box, "unmerged"), {"draft.txt": "draft", ".env": "KEY=1"})
    assert [(found["path"], found["state"]) for found in box.json("status")["worktrees"]] == [(str(orphan), "orphaned")]

    assert "No checkpoint will hold .env" in box.loopctl("clean", expect=2).stdout
    box.loopctl("clean", "--dry-run")
    assert worktree_of(box, "merged").exists()
    box.loopctl("clean", "running", "--yes", expect=4)
    box.loopctl("clean", "--yes")

    assert [path.name for path in orphan.parent.iterdir()] == ["loop-running"]
    assert box.git("branch", "--format=%(refname:short)").split() == ["loop/running", "loop/unmerged", "main"]
    assert (status_of(box)["id"], box.json("status")["worktrees"]) == ("running", [])
    [archived] = (box.repo / ".git/loopctl/archive").glob("*/unmerged.json")
    assert json.loads(archived.read_text())["status"] == "completed"
    assert "Nothing to clean" in box.loopctl("clean", "--yes").stdout
    box.git("gc", "-q", "--prune=now")
    box.loopctl("recover", "loop/unmerged")
    assert (worktree_of(box, "unmerged") / "draft.txt").read_text() == "draft"


def test_clean_saves_the_staged_work_of_a_deleted_worktree(box):
    add_phases(box, status="done")
    worktree = phases_worktree(box)
    write_files(worktree, {"staged.txt": "only here"})
    box.git("add", "staged.txt", cwd=worktree)
    shutil.rmtree(worktree)
    box.loopctl("clean", "--yes")
    assert not worktree.exists()
    box.git("gc", "-q", "--prune=now")
    box.loopctl("recover", worktree)
    assert (worktree / "staged.txt").read_text() == "only here"


def test_clean_leaves_the_main_checkout_a_locked_worktree_and_a_corrupt_loops(box):
    add_session(box, status="completed")
    add_phases(box).write_text("")
    box.git("worktree", "lock", locked := box.add_worktree("locked"))
    box.loopctl("clean", "--yes")
    assert all(path.is_dir() for path in (box.repo / "src", locked, phases_worktree(box)))
    assert status_of(box)["state"] == "corrupt"


def test_clean_leaves_the_users_own_worktree_in_which_a_ralph_loop_ran(box):
    box.git("worktree", "add", "-q", own := box.root / "my-feature")
    path = add_ralph(own)
    box.loopctl("checkpoint", cwd=own)
    path.unlink()
    box.loopctl("clean", "--yes")
    assert (own / "README.md").exists()
    assert box.json("status")["loops"] == []


def test_clean_dismisses_a_worktree_that_was_removed_on_purpose_and_keeps_its_work(box):
    worktree = box.add_worktree()
    write_files(worktree, {"draft.txt": "draft"})
    box.loopctl("checkpoint", cwd=worktree)
    box.git("worktree", "remove", "--force", worktree)
    assert [found["state"] for found in box.json("status")["worktrees"]] == ["damaged"]
    assert box.json("clean", "--yes")["removed"] == [str(worktree)]
    assert box.json("status")["worktrees"] == []
    box.loopctl("recover", worktree)
    assert (worktree / "draft.txt").read_text() == "draft"


def test_nothing_handed_in_or_archived_is_overwritten_by_a_later_run(box):
    for life in ("first", "second"):
        agent = ScriptedAgent(box, {"*": f"hand report.md {life}; hand .notes {life}-notes; promise"})
        box.loopctl("start", f"The {life} prompt", "--name", "x", agent.flag)
        agent.script({"*": f"hand report.md {life}-again; promise"})
        box.loopctl("resume", "--reopen", "--from-task", "1")
        box.loopctl("clean", "--yes")
    archived = [content.decode() for content, _ in read_tree(box.repo / ".git/loopctl/archive").values()]
    for life in ("first", "second"):
        assert {f"{life}\n", f"{life}-notes\n", f"{life}-again\n"} <= set(archived)
        assert any(f"The {life} prompt" in text for text in archived)


@pytest.mark.parametrize(
    ("seen", "loss", "expected"),
    [
        ({}, None, False),
        ({"finished": True}, None, True),
        ({}, Loss.VANISHED, True),
        ({}, Loss.OVERWRITTEN, True),
        ({"finished": True}, Loss.CORRUPT, False),
        ({"format": "later"}, Loss.VANISHED, False),
    ],
)
def test_which_loops_are_over(seen, loss, expected):
    record = Record("key", LastSeen("id", "tasks", "state.json")._replace(**seen))
    assert is_over(LoopEntry("id", record, "worktree", loss=loss)) is expected
    assert not is_over(LoopEntry("id", record, "worktree", loss=loss, record_is_lost=True))


def branches(box):
    return box.git("branch", "--format=%(refname:short)").split()


def finish(box, name, *flags, script=COMMIT):
    box.loopctl("start", "Do", "--name", name, ScriptedAgent(box, {"*": script}).flag, *flags)


def squash(box, branch):
    box.git("merge", "-q", "--squash", branch)
    box.git("commit", "-qm", "squashed")


def test_work_that_was_promised_and_never_committed_is_offered_for_merging_and_never_called_merged(box):
    finish(box, "x", script="echo work > work.txt; promise")
    status = status_of(box)
    assert (status["state"], status["next"]) == ("done", "loopctl merge x")
    assert "uncommitted" in status["why"]
    assert box.json("clean", "--dry-run")["not_landed"] == ["x"]

    plan = box.loopctl("clean", "--yes").stdout
    assert "has not landed on main. To land it, run `loopctl merge x` instead" in plan
    assert "merged" not in plan
    box.run("sh", "-c", plan.partition("only in that checkpoint; `")[2].partition("`")[0])
    assert (worktree_of(box, "x") / "work.txt").read_text() == "work\n"


def test_a_squashed_branch_is_known_as_merged_and_its_name_is_free_again(box):
    finish(box, "x")
    box.git("config", "branch.loop/x.remote", "origin")
    box.commit({"other.txt": "other"})
    squash(box, "loop/x")
    box.commit({"x.txt": "changed since"})
    plan = box.loopctl("clean", "--yes").stdout
    assert "Delete the merged branch loop/x" in plan
    assert "not landed" not in plan
    assert (branches(box), box.git("config", "branch.loop/x.remote", expect=1)) == (["main"], "")
    box.loopctl("start", "Again", "--name", "x", "--no-launch")
    assert status_of(box)["branch"] == "loop/x"


def test_named_loops_go_with_their_own_branches_and_listed_logs_and_nothing_else(box):
    for name in ("a", "b", "c"):
        finish(box, name, script="promise")
    box.git("branch", "loop/no-loop")
    box.loopctl("clean", "a", "nope", "--yes", expect=1)
    assert len(box.json("status")["loops"]) == 3
    logs = sorted(box.repo.glob(".git/loopctl/loops/*-[ab]-*/logs/*"))
    assert len(logs) == 2
    plan = box.loopctl("clean", "a", "b", "--dry-run").stdout
    assert all(f"{log.parent.relative_to(box.repo)}: {log.name}" in plan for log in logs)

    assert box.json("clean", "a", "b", "a", "--yes")["logs"] == [str(log) for log in logs]
    assert not any(log.exists() for log in logs)
    assert (status_of(box)["id"], branches(box)) == ("c", ["loop/c", "loop/no-loop", "main"])


def test_a_branch_is_judged_by_its_base_also_once_its_loop_is_gone(box):
    box.git("branch", "develop")
    finish(box, "x", "--base", "develop")
    box.git("merge", "-q", "loop/x")
    for _ in range(2):
        assert "which develop lacks" in box.loopctl("clean", "--yes").stdout
    box.git("reset", "-q", "--hard", "develop")
    box.git("branch", "-f", "develop", "loop/x")
    assert box.json("clean", "--yes")["branches"] == ["loop/x"]
    assert branches(box) == ["develop", "main"]


@pytest.mark.parametrize(
    ("meanwhile", "why"),
    [
        ("git update-ref refs/heads/loop/x $(git commit-tree -p loop/x -m more 'loop/x^{tree}')", "it moved"),
        ("git reset -q --hard HEAD~", "main no longer holds"),
        ("git worktree add -q ../elsewhere loop/x", "it is checked out"),
    ],
)
def test_a_branch_is_deleted_only_as_it_was_judged(box, meanwhile, why):
    box.git("switch", "-qc", "loop/x")
    box.commit({"x.txt": "x"})
    box.git("switch", "-q", "main")
    squash(box, "loop/x")
    repo = find_repository(str(box.repo))
    config = load_config(repo, AGENT_NAMES)
    plan = plan_clean(repo, config, [], [])
    box.run("sh", "-c", meanwhile)
    [left] = apply_clean(repo, config, plan)
    assert why in left.why
    assert "loop/x" in branches(box)
