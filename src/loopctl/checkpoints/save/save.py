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
    from loopctl.checkpoints.save.snapshot import Snapshot

_ATTEMPTS = 4
_NESTED_LOCK_SECONDS = 5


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
            return _save_once(store, config, occasion, find_loops, expects_damage=attempt > 1)
        except GitError as error:
            if error.disk_full:
                raise
            if attempt == _ATTEMPTS:
                raise store.broken(f"can't be saved: {error.message}") from None
        _clear_for_another_attempt(store, find_loops())
        attempt += 1


def _save_once(
    store: WorktreeStore, config: Config, occasion: Occasion, find_loops: Callable[[], Loops], *, expects_damage: bool
) -> Saved:
    """With `expects_damage`, this takes the time to get around a broken submodule and objects that are missing."""
    git = store.worktree_git()
    os.makedirs(store.folder, exist_ok=True)
    index = PrivateIndex(git, store.folder)
    start_status = index.start_status_by_content if occasion.precedes_removal else index.start_status
    with start_status(enter_submodules=not expects_damage) as pending:
        # Importing the rest and reading the loops take about as long as git's scan, so they run beside it.
        from loopctl.checkpoints.save.new_checkpoint import add_if_changed, take_snapshot
        from loopctl.checkpoints.save.save_cache import SaveCache
        from loopctl.checkpoints.save.since_last_save import SinceLastSave

        since_last_save = SinceLastSave(store, git.git_dir)
        since_last_save.describe_in(occasion)
        loops = find_loops()
        cache = SaveCache(store)
        status = pending.result()
    if expects_damage:
        from loopctl.checkpoints.save.lost_objects import name_unwritable_entries

        name_unwritable_entries(git, status)
        status.changed_submodules = index.facts.submodules

    snapshot = take_snapshot(store, config, index, status, cache, occasion)
    if snapshot.nested_paths:
        _save_nested(snapshot, config, cache.nested(), occasion)
    saved = add_if_changed(snapshot, config, cache, loops, occasion)
    since_last_save.begin_anew(occasion)
    return saved


def _save_nested(snapshot: Snapshot, config: Config, known: dict[str, object], occasion: Occasion) -> None:
    from loopctl.checkpoints.save.nested_repositories import NestedSaver

    def save_in_its_own_store(store: WorktreeStore) -> tuple[str, list[tuple[str, str]]]:
        saved = save(store.repo, config, store.path, occasion.for_nested_repository(), wait=_NESTED_LOCK_SECONDS)
        return saved.commit, saved.left_out

    NestedSaver(snapshot, config, known, save_in_its_own_store, is_routine=occasion.is_routine).add_to_snapshot()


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
