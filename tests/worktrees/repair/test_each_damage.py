"""One test for each row of the table in docs/recovery.md."""

import shutil
from pathlib import Path

import pytest

from loopctl.git.admin_files import git_dir_of
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees, diagnose
from tests.support.sandbox import read_tree, write_files
from tests.support.uncommitted_work import (
    checkpoint,
    cli,
    cli_json,
    delete,
    destroy,
    every_file,
    make_work,
    recover,
    repo_of,
    state_of,
)


@pytest.fixture
def box(box_with_each_git):
    return box_with_each_git


@pytest.fixture
def worktree(box):
    path = box.add_worktree()
    make_work(box, path)
    return path


@pytest.fixture
def before(box, worktree):
    """The worktree's state, checkpointed."""
    checkpoint(box, worktree)
    return state_of(box, worktree)


def admin_of(box, worktree):
    return Path(git_dir_of(repo_of(box), str(worktree)))


def refuse(box, *arguments):
    untouched = every_file(box)
    error = cli(box, "recover", *arguments, expect=1).stderr
    assert {path: state for path, state in every_file(box).items() if "/loopctl/locks/" not in path}.items() <= (
        untouched.items()
    )
    return error


@pytest.mark.parametrize("locked", [False, True])
def test_deleted_directory(box, worktree, before, locked):
    away = box.add_worktree("away")
    delete(away)
    if locked:
        box.git("worktree", "lock", worktree)
    box.git("clean", "-ffdx")
    assert diagnose(repo_of(box), str(worktree)).vanished

    recover(box, worktree, damage=["deleted"])

    assert state_of(box, worktree) == before
    assert (admin_of(box, worktree) / "locked").exists() == locked
    assert str(away) in box.git("worktree", "list")


def test_directory_entry_and_branch_all_gone(box, worktree, before):
    destroy(box, worktree)
    receipt = recover(box, "loop/work", damage=["branch_deleted", "gone"])
    assert state_of(box, worktree) == before
    assert "checkpoint" in receipt["restored"][1]


@pytest.mark.parametrize("pruned", [False, True])
def test_deleted_while_detached(box, worktree, pruned):
    box.git("switch", "-q", "--detach", cwd=worktree)
    box.git("commit", "-qm", "on no branch", cwd=worktree)
    checkpoint(box, worktree)
    before = state_of(box, worktree)
    destroy(box, worktree) if pruned else delete(worktree)
    recover(box, damage=["gone" if pruned else "deleted"])
    assert state_of(box, worktree) == before


@pytest.mark.parametrize("operation", ["merge", "rebase"])
@pytest.mark.parametrize("loss", ["never checkpointed", "deleted", "pruned"])
def test_deleted_in_a_conflict(box, operation, loss):
    worktree = box.add_worktree()
    box.commit({"README.md": "ours\n", "src/app.py": "ours\n"}, cwd=worktree)
    box.git("rm", "-q", "src/app.py")
    box.commit({"README.md": "theirs\n"})
    box.git(operation, "main", cwd=worktree, expect=1)
    before = state_of(box, worktree)
    if loss != "never checkpointed":
        checkpoint(box, worktree)
    destroy(box, worktree) if loss == "pruned" else delete(worktree)

    recover(box, "loop/work", damage=["branch_deleted", "gone"] if loss == "pruned" else ["deleted"])

    after = state_of(box, worktree)
    assert after["status"] == before["status"]
    assert after["files"] == before["files"] or loss == "never checkpointed"
    assert "<<<<<<<" in (worktree / "README.md").read_text()
    box.git("add", ".", cwd=worktree)
    box.git(operation, "--continue", cwd=worktree, env={"GIT_EDITOR": "true"})
    box.git("merge-base", "--is-ancestor", "main", "loop/work")


@pytest.mark.parametrize("saved", [False, True])
def test_entry_pruned_while_the_directory_remains(box, worktree, saved):
    if saved:
        checkpoint(box, worktree)
    before = state_of(box, worktree)
    delete(admin_of(box, worktree))
    recover(box, worktree, damage=["unlisted"])
    after = state_of(box, worktree)
    assert after["files"] == before["files"]
    assert "# branch.head loop/work" in after["status"]
    assert (after == before) == saved


def test_dot_git_missing(box, worktree, before):
    (worktree / ".git").unlink()
    assert "loopctl recover" in cli(box, "checkpoint", cwd=worktree / "src", expect=1).stderr
    recover(box, worktree, damage=["unlinked"])
    assert state_of(box, worktree) == before


def test_a_deletion_that_was_stopped_halfway(box, worktree, before):
    for name in (".git", "binary"):
        (worktree / name).unlink()
    recover(box, worktree, damage=["unlinked"])
    assert state_of(box, worktree) == before


@pytest.mark.parametrize("pruned", [False, True])
@pytest.mark.parametrize("litter", [{}, {".claude/notes": "kept", "src/late.py": "kept"}])
def test_bare_folder(box, worktree, before, pruned, litter):
    delete(worktree)
    if pruned:
        box.git("worktree", "prune")
    worktree.mkdir()
    write_files(worktree, litter)
    inode = worktree.stat().st_ino
    recover(box, worktree, damage=["bare_folder"])
    assert read_tree(worktree) == before["files"] | dict.fromkeys(litter, (b"kept", False))
    assert worktree.stat().st_ino == inode


def test_unrelated_directory_is_refused_until_claimed(box, worktree, before):
    delete(worktree)
    write_files(worktree, {"thesis.tex": "mine", "unstaged": "mine too"})
    assert "unrelated directory" in refuse(box, worktree)

    receipt = recover(box, worktree, "--claim", damage=["bare_folder"])

    assert (worktree / "unstaged").read_text() == "mine too"
    assert (worktree / "both").read_text() == "second\n"
    assert "unstaged" in receipt["not_restored"][0]["why"]
    assert any(found["pinned"] for found in cli_json(box, "checkpoints", cwd=worktree)["checkpoints"])


def test_another_repository_is_refused(box, worktree, before):
    delete(worktree)
    box.git("clone", "-q", box.repo, worktree)
    assert "another repository" in refuse(box, worktree, "--claim")


@pytest.mark.parametrize(
    ("how", "damage"), [("mv", ["moved", "moved"]), ("mv and prune", ["moved", "unlisted"]), ("git", ["moved"])]
)
def test_worktree_moved(box, worktree, before, how, damage):
    target = box.root / "moved"
    [saved] = cli_json(box, "checkpoints", cwd=worktree)["checkpoints"]
    box.git("worktree", "move", worktree, target) if how == "git" else worktree.rename(target)
    if how == "mv and prune":
        box.git("worktree", "prune")
    assert recover(box, worktree, damage=damage)["path"] == str(target)
    assert state_of(box, target) == before
    assert not worktree.exists()
    assert cli_json(box, "checkpoints", cwd=target)["checkpoints"] == [{**saved, "worktree": str(target)}]
    assert damaged_worktrees(repo_of(box)) == []


def test_a_copy_moved_out_of_sight_is_adopted_when_it_turns_up(box, worktree, before):
    far = box.root / "a/b/c/d/e"
    far.parent.mkdir(parents=True)
    worktree.rename(far)
    recover(box, worktree, damage=["deleted"])
    box.git("status", cwd=far, expect=128)

    recover(box, far, damage=["unlisted"])

    assert read_tree(far) == before["files"]
    box.git("add", "-A", cwd=far)
    assert state_of(box, worktree) == before


@pytest.mark.parametrize("deleted", [False, True])
def test_repository_moved(box, worktree, before, deleted):
    destroy(box, worktree)
    cli(box, "recover")  # What pygit2 makes must survive a move too.
    box.repo = box.repo.rename(box.root / "elsewhere")
    worktree = box.repo / ".claude/worktrees/loop-work"
    if deleted:
        delete(worktree)
    recover(box, damage=["deleted" if deleted else "repository_moved"])
    assert state_of(box, worktree) == before
    assert not checkpoint(box, worktree).created


def test_repository_copied(box, worktree, before):
    original = read_tree(box.repo, skip=())
    copy = Path(shutil.copytree(box.repo, box.root / "copy", symlinks=True))
    twin = copy / ".claude/worktrees/loop-work"
    recover(box, damage=["repository_copied"], cwd=twin)
    assert state_of(box, twin) == before
    box.git("commit", "-qam", "only in the copy", cwd=twin)
    assert read_tree(box.repo, skip=()) == original


@pytest.mark.parametrize("rebasing", [False, True])
def test_branch_checked_out_elsewhere(box, worktree, before, rebasing):
    delete(worktree)
    box.git("worktree", "prune")
    box.git("switch", "-q", "loop/work")
    if rebasing:
        box.git("rebase", "--exec", "false", "main", expect=1)
    assert f"loop/work is checked out at {box.repo}" in refuse(box, worktree)


def test_branch_deleted_with_only_the_reflog_to_tell(box, worktree):
    before = state_of(box, worktree)
    box.git("update-ref", "-d", "refs/heads/loop/work")
    recover(box, damage=["branch_deleted"])
    assert state_of(box, worktree) == before


def test_a_branch_with_no_commit_yet_is_not_damage(box):
    worktree = box.add_worktree()
    box.git("switch", "-q", "--orphan", "fresh", cwd=worktree)
    assert diagnose(repo_of(box), str(worktree)).healthy


def test_branch_only_on_two_remotes_beside_a_tag_of_its_name(box):
    worktree = box.add_worktree()
    box.commit({"pushed": "x"}, cwd=worktree)
    for remote in ("origin", "fork"):
        box.git("update-ref", f"refs/remotes/{remote}/loop/work", "loop/work")
    destroy(box, worktree)
    box.git("tag", "loop/work", "main")
    recover(box, "loop/work", damage=["branch_deleted", "gone"])
    assert box.git("symbolic-ref", "HEAD", cwd=worktree) == "refs/heads/loop/work"
    assert (worktree / "pushed").exists()


def test_nothing_knows_the_branch(box, worktree):
    destroy(box, worktree)
    error = refuse(box, worktree, "--branch", "loop/work")
    assert "Worktree and branch are gone" in error
    assert "loopctl start" in error


def test_stale_index_lock_is_left_and_reported(box, worktree, before):
    (admin_of(box, worktree) / "index.lock").touch()
    write_files(worktree, {"unstaged": "newer\n"})
    assert checkpoint(box, worktree).created
    delete(worktree)
    assert "index.lock" in recover(box, damage=["deleted"])["notes"][0]
    assert (admin_of(box, worktree) / "index.lock").exists()
    assert (worktree / "unstaged").read_text() == "newer\n"


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("index", "broken_index"),
        ("HEAD", "broken_head"),
        ("commondir", "broken_head"),
        ("gitdir", "moved"),
        ("../../refs/heads/loop/work", "branch_deleted"),
    ],
)
def test_zero_byte_file(box, worktree, before, name, damage):
    (admin_of(box, worktree) / name).write_bytes(b"")
    recover(box, worktree, damage=[damage])
    assert state_of(box, worktree) == before


@pytest.mark.parametrize("name", ["index", "HEAD"])
def test_zero_byte_file_in_the_main_checkout(box, name):
    make_work(box, box.repo)
    checkpoint(box, box.repo)
    before = state_of(box, box.repo)
    (box.repo / ".git" / name).write_bytes(b"")
    recover(box, damage=[f"broken_{name.lower()}"])
    assert state_of(box, box.repo) == before


def test_zero_byte_index_of_a_deleted_worktree(box, worktree, before):
    (admin_of(box, worktree) / "index").write_bytes(b"")
    delete(worktree)
    recover(box, damage=["deleted"])
    assert state_of(box, worktree) == before


def empty_the_object(box, worktree, name):
    object_id = box.git("rev-parse", name, cwd=worktree)
    (loose := box.repo / ".git/objects" / object_id[:2] / object_id[2:]).unlink()
    loose.touch()


def test_zero_byte_object(box, worktree):
    before = state_of(box, worktree)
    empty_the_object(box, worktree, ":staged")
    recover(box, worktree, damage=["empty_objects"])
    assert state_of(box, worktree) == before
    assert box.git("show", ":staged", cwd=worktree) == "new"


def test_zero_byte_object_of_a_file_that_has_changed_since(box, worktree):
    empty_the_object(box, worktree, ":both")
    assert recover(box, worktree, damage=["empty_objects"])["not_restored"][0]["what"] == "both"
    assert box.git("show", ":both", cwd=worktree) == "second"


def test_zero_byte_object_in_the_index_of_a_deleted_worktree(box, worktree):
    empty_the_object(box, worktree, ":added")
    delete(worktree)
    assert recover(box, worktree, damage=["empty_objects", "deleted"])["not_restored"][0]["what"] == "added"
    assert (worktree / "staged").read_text() == "new\n"


def test_zero_byte_objects_of_the_last_commit(box):
    worktree = box.add_worktree()
    box.commit({"last": "last\n"}, cwd=worktree)
    for name in ("HEAD:last", "HEAD^{tree}", "HEAD"):
        empty_the_object(box, worktree, name)
    [receipt] = cli_json(box, "recover", worktree)["worktrees"]
    assert receipt["not_restored"][0]["what"] == "the last commit"
    assert box.git("status", "--short", cwd=worktree) == "A  last"
    box.git("commit", "-qm", "again", cwd=worktree)


def test_checkout_killed_midway(box):
    worktree = box.add_worktree()
    whole, admin = state_of(box, worktree), admin_of(box, worktree)
    (admin / "index").rename(admin / "index.lock")
    (admin / "locked").write_text("initializing\n")
    delete(worktree / "src")
    write_files(worktree, {"README.md": "hel"})
    assert "never finished" in cli(box, "checkpoint", cwd=worktree, expect=1).stderr

    recover(box, damage=["half_checkout"])

    assert state_of(box, worktree) == whole
    box.git("worktree", "remove", worktree)
