"""Remove a worktree on purpose, and note it as retired so that it is not reported as lost."""

import os

from loopctl.checkpoints.nested_rescue import keep_commits
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.save import save_locked
from loopctl.checkpoints.stored_format import BEFORE_REMOVAL
from loopctl.checkpoints.worktree_store import (
    INDEX_FACTS_FILE,
    INDEX_FILE,
    PATH_FILE,
    SAVE_CACHE_FILE,
    WorktreeStore,
    known_stores,
)
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git import admin_files
from loopctl.repository import Repository, is_inside
from loopctl.system.folder_removal import remove_tree
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose, is_retired
from loopctl.worktrees.diagnose.folder_contents import is_occupied
from loopctl.worktrees.repair.repair import repair
from loopctl.worktrees.repair.staging_folder import StagingFolder

_WAIT_SECONDS = 30.0


def retire_worktree(repo: Repository, config: Config, path: str) -> None:
    """Remove a worktree that was just checkpointed, and no registration but its own. `recover` can bring it back."""
    store = WorktreeStore(repo, path)
    _check_removable(repo, store.path)
    if not admin_files.git_dir_of(repo, store.path) and not is_retired(store):
        if is_occupied(store.path):
            raise as_error(repo, diagnose(repo, store.path))
        if store.path in repo.linked_worktrees():
            _save_leftovers(store, config)
    with store.lock(_WAIT_SECONDS):
        keep_commits(repo, store.path)
        _remove(store)


def half_retired_worktrees(repo: Repository) -> list[str]:
    """Return the worktrees whose removal was cut off. `retire_worktree` finishes it."""
    return [store.path for store in known_stores(repo) if is_retired(store) and StagingFolder(store).exists()]


def stores_with_leftovers(repo: Repository) -> list[WorktreeStore]:
    """Return the stores whose worktree has staging folders, as a repair or removal that failed leaves them."""
    stagings = [StagingFolder(store) for store in known_stores(repo)]
    return [staging.store for staging in stagings if staging.exists() or staging.set_aside()]


def remove_leftovers(store: WorktreeStore) -> None:
    """Remove the worktree's staging folders, or raise an error that names one which stays."""
    staging = StagingFolder(store)
    with store.lock(_WAIT_SECONDS):
        staging.clear()
        for folder in staging.set_aside():
            try:
                remove_tree(folder)
            except OSError as error:
                raise LoopctlError(f"the rest of it is in {store.repo.shown(folder)}: {error.strerror}") from None


def _check_removable(repo: Repository, path: str) -> None:
    if is_inside(repo.root, path):
        raise LoopctlError(f"{path} is the main checkout", "Only linked worktrees are removed.")
    for other in repo.checkouts():
        if other != path and is_inside(other, path):
            raise LoopctlError(f"{path} holds the worktree {other}", "Move or remove that one first.")
    admin = repo.linked_worktrees().get(path)
    if admin and os.path.exists(os.path.join(admin, "locked")):
        raise LoopctlError(f"{path} is locked", f"Run `git worktree unlock {argument(path)}` first.")


def _save_leftovers(store: WorktreeStore, config: Config) -> None:
    """Recreate and save a deleted worktree, since staged work and detached commits may be only in its admin folder."""
    diagnosis = diagnose(store.repo, store.path)
    if diagnosis.found_at:
        raise LoopctlError(f"{store.path}: {diagnosis.summary}", f"Run `loopctl recover {argument(store.path)}`.")
    repair(store.repo, config, diagnosis, progress=lambda line: None)
    with store.lock(_WAIT_SECONDS):
        save_locked(store, config, Occasion(BEFORE_REMOVAL))


def _remove(store: WorktreeStore) -> None:
    staging = StagingFolder(store)
    staging.clear()
    admin = store.repo.linked_worktrees().get(store.path)
    store.note(retired=admin_files.mark_birth(admin) if admin else "yes")
    store.discard(PATH_FILE, INDEX_FILE, INDEX_FACTS_FILE, SAVE_CACHE_FILE)
    # Both folders are renamed first, so that a kill never leaves half a worktree to be saved or run in.
    if admin_files.git_dir_of(store.repo, store.path):
        try:
            os.rename(store.path, staging.path)
        except OSError:
            # The worktree stays after all, so its loss must be noticed as before.
            store.note(retired="")
            store.announce()
            raise
    if admin:
        os.rename(admin, staging.new_admin)
    staging.clear()
