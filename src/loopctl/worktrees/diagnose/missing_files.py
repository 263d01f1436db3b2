"""Name the damage when git's own files are sound, and many of the worktree's are gone."""

import os

from loopctl.checkpoints.deletions import are_many, not_moved
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.admin_files import branch_of
from loopctl.git.objects import index_entries, untracked_files
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis
from loopctl.worktrees.excused_files import excused_files

PUTTING_BACK = "files"
"""The record's `repairing` while files are being put back."""


def half_deleted(store: WorktreeStore, git_dir: str) -> Diagnosis | None:
    """A deletion that is staged or committed was meant, and so is no damage."""
    git = store.git(git_dir, store.path)
    missing = missing_files(git) - excused_files(store)
    was_cut_off = store.record().repairing == PUTTING_BACK
    if not missing and not was_cut_off:
        return None
    tracked = len(index_entries(git))
    if not are_many(len(missing), among=tracked) and not was_cut_off:
        return None
    return Diagnosis(
        store.path,
        branch_of(git_dir),
        Damage.HALF_DELETED,
        f"{len(missing)} of its {tracked} tracked files are gone, and their deletion is not staged",
        "put the missing files back, and touch no other",
        git_dir=git_dir,
        missing=tuple(sorted(missing)),
        lacks_most_files=2 * len(missing) > tracked,
    )


def missing_files(git: Git) -> set[str]:
    """Return the files of the index that are not on disk, and that were neither moved nor replaced."""
    deleted = {path for path in git.fields("ls-files", "--deleted", "-z") if _is_gone(git, path)}
    if not deleted:
        return set()
    gone = {path: id_of(entry) for path, entry in index_entries(git).items() if path in deleted}
    return not_moved(gone, untracked_files(git))


def _is_gone(git: Git, path: str) -> bool:
    """git also lists a file whose folder it may not read, or has become a file."""
    try:
        os.lstat(os.path.join(git.work_tree, path))
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False
