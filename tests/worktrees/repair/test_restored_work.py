"""What comes back when more happened after the newest checkpoint."""

import pytest

from loopctl.checkpoints import history
from loopctl.config import Config
from loopctl.worktrees.repair import staging_folder
from loopctl.worktrees.repair.restore_after_add import restore_lost_work
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import checkpoint, cli, delete, destroy, make_work, recover, repo_of, state_of

LINES = "".join(f"{number}\n" for number in range(9))


@pytest.fixture
def worktree(box):
    box.commit({"long": LINES})
    return box.add_worktree()


@pytest.fixture(params=["deleted", "gone"])
def lose_and_recover(box, worktree, request):
    def run():
        delete(worktree) if request.param == "deleted" else destroy(box, worktree, branch=None)
        return recover(box, worktree, damage=[request.param])

    return run


def status(box, worktree):
    return box.git("status", "--short", cwd=worktree).splitlines()


def pinned(box, worktree):
    return [found.id for found in history.pinned(repo_of(box), str(worktree))]


def commit_from_elsewhere(box, files):
    box.git("switch", "-q", "--detach", "loop/work")
    box.commit(files)
    box.git("update-ref", "refs/heads/loop/work", "HEAD")
    box.git("switch", "-q", "main")


def test_staged_work_is_salvaged_where_loopctl_was_never_installed(box, worktree):
    write_files(worktree, {"staged": "x", "never-staged": "y"})
    box.git("add", "staged", cwd=worktree)
    delete(worktree)
    receipt = cli(box, "recover").stdout
    assert status(box, worktree) == ["A  staged"]
    assert "1 staged file from git's leftover index" in receipt
    assert "there is no checkpoint" in receipt


def test_a_leftover_index_that_is_newer_and_the_checkpoint_both_come_back(box, worktree):
    write_files(worktree, {"untracked": "1", "README.md": "older\n", "unstaged-later": "2"})
    box.git("add", "unstaged-later", cwd=worktree)
    saved = checkpoint(box, worktree)
    write_files(worktree, {"staged-later": "3", "README.md": "newer\n"})
    box.git("add", "staged-later", "README.md", cwd=worktree)
    box.git("reset", "-q", "unstaged-later", cwd=worktree)
    before = state_of(box, worktree)
    delete(worktree)

    receipt = recover(box, damage=["deleted"])

    assert state_of(box, worktree) == before
    assert "README.md" in receipt["not_restored"][0]["why"]
    assert pinned(box, worktree) == [saved.id]


def test_leftover_work_is_merged_onto_a_tip_that_moved(box, worktree, lose_and_recover):
    write_files(worktree, {"long": LINES.replace("0", "mine"), "staged": "1", "untracked": "2"})
    box.git("add", "staged", cwd=worktree)
    checkpoint(box, worktree)
    commit_from_elsewhere(box, {"long": LINES.replace("8", "theirs"), "theirs": "3"})
    assert "merged onto its tip" in lose_and_recover()["notes"][0]
    assert status(box, worktree) == [" M long", "A  staged", "?? untracked"]
    assert (worktree / "long").read_text() == LINES.replace("0", "mine").replace("8", "theirs")


def test_work_that_was_committed_since_is_not_brought_back_over_later_commits(box, worktree, lose_and_recover):
    write_files(worktree, {"README.md": "first\n", "untracked": "x"})
    checkpoint(box, worktree)
    for text in ("first\n", "second\n"):
        box.commit({"README.md": text}, cwd=worktree)
    lose_and_recover()
    assert (status(box, worktree), pinned(box, worktree)) == (["?? untracked"], [])


@pytest.mark.parametrize("since", ["a conflict", "a folder in a file's place", "a reset"])
def test_otherwise_it_stays_at_the_tip_and_says_how_to_get_the_work(box, worktree, lose_and_recover, since):
    box.commit({"committed": "x"}, cwd=worktree)
    write_files(worktree, {"README.md": "mine\n", "new": "mine\n"})
    saved = checkpoint(box, worktree)
    if since == "a reset":
        box.git("reset", "-q", "--hard", "main", cwd=worktree)
    else:
        commit_from_elsewhere(box, {"README.md" if since == "a conflict" else "new/file": "theirs\n"})
    tip = box.git("rev-parse", "loop/work")

    receipt = lose_and_recover()

    assert (status(box, worktree), box.git("rev-parse", "loop/work")) == ([], tip)
    assert pinned(box, worktree) == [saved.id]
    assert f"loopctl restore {saved.id}" in receipt["notes"][0]
    cli(box, "restore", saved.id)
    assert (worktree / "new").read_text() == "mine\n"


def test_worktreeinclude_brings_ignored_files_from_the_main_checkout(box, worktree, lose_and_recover):
    write_files(box.repo, {".git/info/exclude": ".env\ncache/\n", ".worktreeinclude": ".env\nnot-ignored\n"})
    write_files(box.repo, {".env": "KEY=1", "src/.env": "KEY=2", "cache/big": "x", "not-ignored": "x"})
    before = state_of(box, worktree)["files"]
    lose_and_recover()
    assert state_of(box, worktree)["files"] == before | {".env": (b"KEY=1", False), "src/.env": (b"KEY=2", False)}


def test_intent_to_add_marks_come_back_only_with_their_files(box, worktree):
    (worktree / "link").symlink_to("target")
    box.git("add", "-N", "link", cwd=worktree)
    checkpoint(box, worktree)
    write_files(worktree, {"never-saved": "x"})
    box.git("add", "-N", "never-saved", cwd=worktree)
    delete(worktree)
    recover(box, damage=["deleted"])
    assert status(box, worktree) == [" A link"]


def test_a_long_checkout_shows_progress(box, monkeypatch):
    monkeypatch.setattr(staging_folder, "_PROGRESS_SECONDS", 0.01)
    box.git("config", "filter.slow.smudge", "sleep 0.2; cat")
    box.commit({".gitattributes": "README.md filter=slow\n"})
    delete(box.add_worktree())
    assert "files so far" in cli(box, "recover").stderr


def test_the_receipt(box, worktree):
    write_files(worktree, {"work": "x", ".env.local": "secret"})
    saved = checkpoint(box, worktree)
    delete(worktree)
    result = cli(box, "recover")
    assert "Repairing .claude/worktrees/loop-work" in result.stderr
    assert "Was wrong: its directory was deleted" in result.stdout
    assert f"1 uncommitted file from checkpoint {saved.id} (saved " in result.stdout
    assert "Not back:  .env.local: looks like a secret" in result.stdout


@pytest.mark.parametrize("same_path", [True, False])
def test_work_comes_back_after_the_users_own_worktree_add(box, worktree, same_path):
    make_work(box, worktree)
    checkpoint(box, worktree)
    before = state_of(box, worktree)
    destroy(box, worktree, branch=None)
    path = worktree if same_path else box.root / "elsewhere"
    box.git("worktree", "add", "-q", path, "loop/work")
    assert restore_lost_work(repo_of(box), Config(), str(path), wait=0).checkpoint
    assert state_of(box, path) == before
    assert restore_lost_work(repo_of(box), Config(), str(path), wait=0) is None
    assert pinned(box, path) == []
    assert "No worktree is damaged" in cli(box, "recover").stdout


def test_what_the_leftover_index_gave_survives_a_second_loss(box, worktree):
    checkpoint(box, worktree)
    write_files(worktree, {"staged-later": "x"})
    box.git("add", "staged-later", cwd=worktree)
    delete(worktree)
    recover(box, damage=["deleted"])
    destroy(box, worktree, branch=None)
    recover(box, worktree, damage=["gone"])
    assert status(box, worktree) == ["A  staged-later"]


def run_the_stash_line(box, text):
    box.run("sh", "-c", next(part for part in text.split("`") if "stash apply" in part))


def test_the_receipts_stash_line_reaches_the_worktree_from_anywhere(box, worktree):
    write_files(worktree, {"new": "mine\n"})
    box.commit({"committed": "x"}, cwd=worktree)
    checkpoint(box, worktree)
    box.git("commit", "-q", "--amend", "-m", "reworded", cwd=worktree)
    delete(worktree)
    run_the_stash_line(box, cli(box, "recover").stdout)
    assert (status(box, worktree), status(box, box.repo)) == (["?? new"], [])


def test_lost_work_can_be_taken_to_the_worktree_that_has_its_branch(box, worktree):
    write_files(worktree, {"new": "mine\n"})
    checkpoint(box, worktree)
    destroy(box, worktree, branch=None)
    box.git("switch", "-q", "loop/work")
    run_the_stash_line(box, cli(box, "recover", expect=1).stderr)
    assert status(box, box.repo) == ["?? new"]
