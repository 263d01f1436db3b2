"""Finish the checkout of a `git worktree add` that was killed."""

import os

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import worktree_add
from loopctl.git.index import replace_index
from loopctl.git.relative_paths import is_file_at
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.git_dir_damage import is_locked_for_checkout
from loopctl.worktrees.repair.broken_index import start_empty_draft
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.staging_folder import StagingFolder


def finish_checkout(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    """Add the files that are missing, and complete those that were cut short. Any other file stays as it is."""
    git_dir = diagnosis.git_dir
    with StagingFolder(store) as staging:
        os.mkdir(staging.path)
        git = start_empty_draft(store.git(git_dir, staging.path))
        worktree_add.check_out_tree(git, "HEAD")
        for path in git.fields("ls-files", "-z"):
            existing = os.path.join(store.path, path)
            whole = os.path.join(staging.path, path)
            if is_file_at(store.path, path) and _was_cut_short(existing, whole):
                os.replace(whole, existing)
        staging.fill_in()
    _remove_its_locks(git_dir)
    replace_index(git_dir)  # The index comes last, because its absence is what shows this damage.
    receipt.restored.append("the files that the checkout had not reached")


def _remove_its_locks(git_dir: str) -> None:
    index_lock = os.path.join(git_dir, "index.lock")
    if os.path.exists(index_lock):
        os.unlink(index_lock)
    if is_locked_for_checkout(git_dir):
        os.unlink(os.path.join(git_dir, "locked"))


def _was_cut_short(file: str, whole: str) -> bool:
    """Say whether `file` holds only the beginning of `whole`."""
    if not _is_regular_file(file) or not _is_regular_file(whole):
        return False
    size = os.path.getsize(file)
    if size >= os.path.getsize(whole):
        return False
    with open(file, "rb") as beginning, open(whole, "rb") as complete:
        return beginning.read() == complete.read(size)


def _is_regular_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)
