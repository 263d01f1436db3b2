"""Link a folder that still has its files with git again."""

import os

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.write_files import restore_sparse_mode
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import admin_files, sparse, worktree_add
from loopctl.git.objects import diff_trees
from loopctl.repository import read_pointer
from loopctl.system.folder_removal import remove_tree
from loopctl.system.printable import counted
from loopctl.worktrees.diagnose.checkpoint_choice import checkpoint_for
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.repair.broken_index import write_index
from loopctl.worktrees.repair.link_files import note_admin, point_admin_at, point_folder_at
from loopctl.worktrees.repair.put_back_files import put_back_what_went_with_the_link
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.staging_folder import StagingFolder


def relink(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    """Point the folder and its admin folder at each other.

    `git worktree repair` won't do: in a copied repository it would repoint the original's worktree.
    """
    admin = diagnosis.git_dir
    receipt.restored.append("its link with git; no file was changed")
    _complete_if_being_deleted(store, admin, receipt)
    point_folder_at(store.path, admin)
    point_admin_at(admin, store.path)
    pins.meet_new_worktree(store, admin_files.birth_of(admin))
    if history.newest(store):
        note_admin(store, admin)
        store.announce()
    _pin_if_files_are_missing(store, history.newest(store), receipt)


def register_again(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    """Give a new admin folder to a worktree that git no longer lists."""
    assert diagnosis.tip
    saved = checkpoint_for(store, diagnosis.branch)
    name = _former_admin_name(store)
    with StagingFolder(store) as staging:
        worktree_add.add_without_files(store.git(), staging.path, diagnosis.tip.commit)
        remove_tree(staging.path)
        git = store.git(staging.new_admin, store.path)
        if diagnosis.branch:
            git.run("symbolic-ref", "-m", "loopctl: adopt worktree", "HEAD", f"refs/heads/{diagnosis.branch}")
        if saved:
            restore_sparse_mode(git, read_extras(git, saved))
        else:
            sparse.set_sparse_mode(git, "")
        write_index(git, saved, receipt)
        admin = staging.register(staging.new_admin, name)
    if saved and saved.key == store.key:
        note_admin(store, admin)
    _complete_if_being_deleted(store, admin, receipt)
    point_folder_at(store.path, admin)
    receipt.restored.insert(0, "its registration with git; no file was changed")
    _pin_if_files_are_missing(store, saved, receipt)
    if not diagnosis.branch:
        receipt.notes.append("It is detached; `git switch -c NAME` there gives it a branch")


def _former_admin_name(store: WorktreeStore) -> str:
    """Return the name of the pruned admin folder if it is still free, since the worktree's submodules use it."""
    former = read_pointer(os.path.join(store.path, ".git"), "gitdir: ")
    if not former or os.path.lexists(former):
        return ""
    if os.path.dirname(former) != admin_files.admins_folder(store.repo):
        return ""
    return os.path.basename(former)


def _complete_if_being_deleted(store: WorktreeStore, admin: str, receipt: Receipt) -> None:
    """This comes before the link, whose absence is the sign."""
    if not os.path.lexists(os.path.join(store.path, ".git")):
        put_back_what_went_with_the_link(store, admin, receipt)


def _pin_if_files_are_missing(store: WorktreeStore, saved: Checkpoint | None, receipt: Receipt) -> None:
    """Keep the checkpoint if the folder lacks some of its work, since the next save would bury that."""
    if saved is None:
        return
    missing = []
    for path, (_, entry) in diff_trees(store.git(), saved.base, saved.files).items():
        if entry and not os.path.lexists(os.path.join(store.path, path)):
            missing.append(path)
    if missing:
        pins.pin(store, saved.ref, saved.commit)
        receipt.add_pinned_work(saved, f"the folder lacks {counted(len(missing), 'file')} of it, such as {missing[0]}")
