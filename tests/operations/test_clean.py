import json
import shutil

import pytest

from loopctl.loops.discovery import LoopEntry, Loss
from loopctl.loops.record.parts import LastSeen
from loopctl.loops.record.transitions import Record
from loopctl.operations.clean_plan import is_over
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
