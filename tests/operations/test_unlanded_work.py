import shutil

import pytest

from loopctl.git import program
from loopctl.loops.discovery import find_loops
from loopctl.operations.situation import NextMove
from loopctl.operations.status import loop_statuses
from loopctl.repository import find_repository
from tests.support.loops import COMMIT, ScriptedAgent, add_phases, add_session, phases_worktree, status_of, worktree_of
from tests.support.sandbox import write_files


def finish(box, script=COMMIT, name="x"):
    box.loopctl("start", "Do", "--name", name, ScriptedAgent(box, {"*": script}).flag)


def offer(box):
    status = status_of(box)
    return status["why"].removeprefix("Task completed; "), status["next"]


def next_moves(box, **options):
    repo = find_repository(str(box.repo))
    return [status.situation.next_move for status in loop_statuses(repo, find_loops(repo), **options)]


def test_the_offer_follows_the_work_into_its_base(box):
    finish(box)
    assert offer(box) == ("not in main yet", "loopctl merge x")
    box.git("switch", "-qc", "trial", "loop/x")
    assert offer(box) == ("not in main yet", "loopctl merge x")
    box.git("switch", "-q", "main")
    box.git("merge", "-q", "--squash", "loop/x")
    box.git("commit", "-qm", "squashed")
    box.git("pack-refs", "--all")
    assert offer(box) == ("merged into main", "loopctl clean x")
    write_files(worktree_of(box, "x"), {"late.txt": "late"})
    assert offer(box) == ("work is left uncommitted", "loopctl merge x")
    box.commit({"late.txt": "late"}, cwd=worktree_of(box, "x"))
    assert offer(box) == ("not in main yet", "loopctl merge x")


def test_a_loop_that_changed_nothing_has_nothing_to_land_until_a_file_is_edited(box):
    write_files(box.repo, {"notes.md": "the user's own"})
    finish(box, "promise")
    assert offer(box)[1] == "loopctl clean x"
    write_files(worktree_of(box, "x"), {"src/app.py": "edited by hand"})
    assert next_moves(box, afresh=True) == next_moves(box) == [NextMove.MERGE]


def test_uncommitted_work_counts_after_its_worktree_was_deleted(box):
    finish(box, "echo work > work.txt; promise")
    shutil.rmtree(worktree_of(box, "x"))
    assert offer(box)[1] == "loopctl merge x"


def test_a_loop_with_no_branch_of_its_own_is_offered_for_cleaning(box):
    add_session(box, status="completed")
    write_files(box.repo, {"draft.txt": "draft"})
    assert next_moves(box) == [NextMove.CLEAN]


@pytest.mark.parametrize("head", ["main", "--detach"])
def test_a_loop_with_no_stored_base_is_judged_by_the_main_checkout(box, head):
    add_phases(box, status="done")
    box.commit({"dark.css": "dark"}, cwd=phases_worktree(box))
    box.git("switch", "-q", head)
    assert next_moves(box) == [NextMove.MERGE]
    box.git("merge", "-q", "loop/dark-mode")
    assert next_moves(box) == [NextMove.CLEAN]


def test_the_table_starts_no_process_for_what_it_knows_and_survives_a_damaged_cache(box, monkeypatch):
    finish(box, name="committed")
    finish(box, "echo work > work.txt; promise", name="uncommitted")
    with monkeypatch.context() as patch:
        patch.setattr(program, "_spawn", lambda *arguments: pytest.fail(f"git was started: {arguments[0]}"))
        assert next_moves(box) == [NextMove.MERGE] * 2
    for cache, damage in zip(
        box.repo.glob(".git/loopctl/landed/*"), ("{", '{"version": 1, "landed": []}'), strict=True
    ):
        cache.write_text(damage)
    assert next_moves(box) == [NextMove.MERGE] * 2


def test_a_blocked_loop_shows_its_question_and_how_to_answer(box):
    agent = ScriptedAgent(box, {"*": "echo '<blocked>Postgres or SQLite?</blocked>'"})
    box.loopctl("start", "Do", "--name", "x", agent.flag, expect=5)
    assert offer(box) == ("Postgres or SQLite?", "loopctl resume x -m ANSWER")
