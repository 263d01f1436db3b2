"""Save a checkpoint. This is the hooks' hot path, so each module is imported as late as it can be."""

from __future__ import annotations

import os

from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.private_index import PrivateIndex
from loopctl.checkpoints.worktree_store import INDEX_FILE, WorktreeStore
from loopctl.config import Config
from loopctl.git.program import GitError
from loopctl.repository import Repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from loopctl.checkpoints.save.new_checkpoint import Loops, Saved

_ATTEMPTS = 4


def save(
    repo: Repository,
    config: Config,
    worktree: str,
    occasion: Occasion,
    *,
    find_loops: Callable[[], Loops] = dict,
    wait: float = 30.0,
) -> Saved:
    """Save a worktree and its loops' files, unless nothing changed. A missing loop file keeps its last copy."""
    store = WorktreeStore(repo, worktree)
    with store.lock(wait):
        saved = save_locked(store, config, occasion, find_loops=find_loops)
    if saved.makes_thinning_due:
        from loopctl.checkpoints.retention import thin_after_save

        thin_after_save(store, config)
    return saved


def save_locked(
    store: WorktreeStore, config: Config, occasion: Occasion, *, find_loops: Callable[[], Loops] = dict
) -> Saved:
    """Save for a caller that holds the store's lock. This drops no old checkpoints."""
    attempt = 1
    while True:
        try:
            return _save_once(store, config, occasion, find_loops)
        except GitError as error:
            if error.disk_full:
                raise
            if attempt == _ATTEMPTS:
                raise store.broken(f"can't be saved: {error.message}") from None
        _clear_for_another_attempt(store, find_loops())
        attempt += 1


def _save_once(store: WorktreeStore, config: Config, occasion: Occasion, find_loops: Callable[[], Loops]) -> Saved:
    git = store.worktree_git()
    os.makedirs(store.folder, exist_ok=True)
    index = PrivateIndex(git, store.folder)
    with index.start_status() as pending:
        # Importing the rest and reading the loops take about as long as git's scan, so they run beside it.
        from loopctl.checkpoints.save.new_checkpoint import add_if_changed

        loops = find_loops()
        status = pending.result()
    return add_if_changed(store, config, index, status, loops, occasion)


def _clear_for_another_attempt(store: WorktreeStore, loops: Loops) -> None:
    """Drop what is kept between saves, since the user's gc may have outdated it, or a crash spoiled it."""
    from loopctl.checkpoints.newest_cache import discard_newest_cache
    from loopctl.checkpoints.save.save_cache import SaveCache
    from loopctl.checkpoints.stored_format import LOOP_REFS
    from loopctl.git.refs import remove_stale_locks

    store.discard(INDEX_FILE)
    discard_newest_cache(store)
    SaveCache(store).forget_objects()
    remove_stale_locks(store.repo, [LOOP_REFS + key for key in loops])
