import os

import pytest

from loopctl.checkpoints.restore import apply_changes, restore
from loopctl.git import index
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import checkpoint, cli, cli_json, delete, destroy, every_file, make_work, state_of


@pytest.fixture
def saved(box):
    """A checkpoint of the main checkout, which has since been wiped. `.state` is what it was."""
    make_work(box, box.repo)
    found = checkpoint(box, box.repo)
    found.state = state_of(box, box.repo)
    box.git("reset", "-q", "--hard")
    box.git("clean", "-qfd")
    write_files(box.repo, {"later": "work\n"})
    return found


def test_restore_is_repeatable_and_can_be_undone(box, saved):
    wiped, untouched = state_of(box, box.repo), every_file(box)
    assert "Would delete later" in cli(box, "restore", "--dry-run").stdout
    assert every_file(box) == untouched

    undo = cli(box, "restore").stdout.partition("To undo: loopctl ")[2].split()
    assert state_of(box, box.repo) == saved.state
    assert "Nothing differs" in cli(box, "restore").stdout

    cli(box, *undo)
    assert state_of(box, box.repo) == wiped


def test_paths_are_literal_and_start_where_the_user_stands(box, saved):
    assert cli_json(box, "restore", "--", "../new", cwd=box.repo / "src")["written"] == ["new/deep/file"]
    cli(box, "restore", "--", "both")
    assert box.git("status", "--short").split("\n") == ["MM both", "?? later", "?? new/"]
    assert "neither" in cli(box, "restore", saved.id, "--", "*", expect=1).stderr
    assert "outside" in cli(box, "restore", "--", "../home", expect=2).stderr
    assert "`--`" in cli(box, "restore", saved.id, "both", expect=2).stderr
    assert "no checkpoint" in cli(box, "restore", "HEAD", expect=1).stderr


@pytest.mark.parametrize("in_the_way", ["binary", "binary/inside", "new", "new/deep"])
def test_a_file_that_is_not_saved_is_never_overwritten(box, saved, in_the_way):
    write_files(box.repo, {".git/info/exclude": f"/{in_the_way}\n", in_the_way: "precious"})
    [skipped] = cli_json(box, "restore", saved.id, expect=1)["skipped"]
    assert skipped["path"] in ("binary", "new/deep/file")
    assert (box.repo / in_the_way).read_text() == "precious"
    assert (box.repo / "both").read_text() == "second\n"


def test_nothing_is_written_through_a_symlink(box, saved):
    (box.repo / "new").symlink_to(box.home)
    cli(box, "restore", saved.id)
    assert state_of(box, box.repo) == saved.state
    assert os.listdir(box.home) == [".gitconfig"]


def test_a_file_that_changes_during_the_restore_is_left_alone(box, saved, monkeypatch):
    compare = restore.changes_between

    def edit_meanwhile(*arguments):
        write_files(box.repo, {"later": "newer than the checkpoint"})
        os.utime(box.repo / "later")
        return compare(*arguments)

    monkeypatch.setattr(restore, "changes_between", edit_meanwhile)
    cli(box, "restore", expect=1)
    assert (box.repo / "later").read_text() == "newer than the checkpoint"


def test_the_branch_never_moves(box, saved):
    box.commit({"later": "committed\n"})
    tip = box.git("rev-parse", "HEAD")
    assert "HEAD has moved" in cli(box, "restore", saved.id).stderr
    assert state_of(box, box.repo)["files"] == saved.state["files"]
    assert (box.git("rev-parse", "HEAD"), box.git("diff", "--cached")) == (tip, "")


def test_conflict_stages_come_back(box):
    box.git("branch", "other")
    box.commit({"README.md": "ours\n"})
    box.git("switch", "-q", "other")
    box.commit({"README.md": "theirs\n"})
    box.git("merge", "main", expect=1)
    checkpoint(box, box.repo)
    conflicted = state_of(box, box.repo)
    box.git("checkout", "HEAD", "README.md")
    resolved = state_of(box, box.repo)
    undo = cli_json(box, "restore")["undo"]
    assert state_of(box, box.repo) == conflicted
    cli(box, "restore", undo)
    assert state_of(box, box.repo) == resolved


def test_an_interrupted_restore_is_marked_and_finished(box, saved, monkeypatch):
    wiped = state_of(box, box.repo)

    def die_holding_the_lock(git_dir, expected):
        os.link(f"{git_dir}/{index.DRAFT}", f"{git_dir}/index.lock")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(apply_changes, "swap_index", die_holding_the_lock)
        cli(box, "restore", expect=130)
    checkpoint(box, box.repo)
    assert "[restore interrupted]" in cli(box, "checkpoints").stdout

    undo = cli_json(box, "restore")["undo"]

    assert state_of(box, box.repo) == saved.state
    assert "interrupted" not in cli(box, "checkpoints").stdout
    cli(box, "restore", undo)
    assert state_of(box, box.repo) == wiped


def test_someone_elses_index_lock_stops_it_before_any_change(box, saved):
    wiped = state_of(box, box.repo)
    (box.repo / ".git/index.lock").touch()
    assert "index.lock" in cli(box, "restore", expect=1).stderr
    assert state_of(box, box.repo) == wiped


def test_a_worktree_that_is_gone_is_reached_by_id(box):
    worktree = box.add_worktree()
    make_work(box, worktree)
    saved, state = checkpoint(box, worktree), state_of(box, worktree)
    write_files(worktree, {"both": "third\n"})
    checkpoint(box, worktree)
    destroy(box, worktree)
    assert saved.id in cli(box, "checkpoints", "--all").stdout
    assert "+second" in cli(box, "diff", saved.id, "--", "both").stdout

    cli(box, "restore", saved.id)
    assert state_of(box, worktree) == state

    delete(worktree)
    cli(box, "restore", saved.id, "--here", "--", "both")
    assert box.git("status", "--short") == "?? both"


def test_a_message_stays_text(box):
    message = "[bold]\x1b[2J\udcff\ndone"
    cli(box, "checkpoint", "-m", message)
    assert cli_json(box, "checkpoints")["checkpoints"][0]["message"] == message
    assert "manual: [bold]\\x1b[2J" in cli(box, "checkpoints").stdout


def test_an_undo_keeps_the_files_that_were_ignored_before_the_restore(box):
    checkpoint(box, box.repo)
    write_files(box.repo, {"src/.gitignore": "data/\n", "src/data/db": "precious"})
    before = state_of(box, box.repo)
    cli(box, "restore", cli_json(box, "restore")["undo"])
    assert state_of(box, box.repo) == before


def test_the_undo_of_some_paths_leaves_later_work_in_others(box, saved):
    here = box.repo / "src"
    undo = cli(box, "restore", "--", "../both", "../new", cwd=here).stdout.partition("To undo: loopctl ")[2]
    write_files(box.repo, {"later": "more work\n"})
    cli(box, *undo.split(), cwd=here)
    assert (box.git("status", "--short"), (box.repo / "later").read_text()) == ("?? later", "more work\n")


def test_a_plain_restore_takes_the_checkpoint_that_the_user_saved_last(box, saved):
    cli(box, "restore", "--", "both")
    mine, state = cli_json(box, "checkpoint")["id"], state_of(box, box.repo)
    write_files(box.repo, {"later": "a mistake\n"})
    assert cli_json(box, "restore")["checkpoint"]["id"] == mine
    assert state_of(box, box.repo) == state


def test_a_note_is_kept_although_a_hook_has_just_saved(box):
    checkpoint(box, box.repo)
    assert [cli_json(box, "checkpoint", "-m", "mine")["created"] for _ in range(2)] == [True, False]
    assert "manual: mine" in cli(box, "checkpoints").stdout
