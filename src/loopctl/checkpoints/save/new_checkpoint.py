"""Compare a worktree with its newest checkpoint, and add one if anything has changed."""

import os
import time

from loopctl.checkpoints.newest_cache import NewestSummary, discard_newest_cache, read_newest_cache, write_newest_cache
from loopctl.checkpoints.save.attachments import LoopCopy, attach
from loopctl.checkpoints.save.blobs import Blobs
from loopctl.checkpoints.save.mass_deletion import Tally, is_mass_deletion, tally_of_newest, tally_of_snapshot
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.private_index import PrivateIndex
from loopctl.checkpoints.save.rationing import Ration
from loopctl.checkpoints.save.save_cache import SaveCache
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.checkpoints.stored_format import ID_LENGTH, LOOP_REFS, MANUAL, TAKEN_UP, checkpoint_ref, milliseconds_of
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.admin_files import birth_of
from loopctl.git.refs import ref_exists
from loopctl.git.status import Status
from loopctl.system.atomic_files import sync_folder

Loops = dict[str, dict[str, str]]
"""For each loop's key, the paths of its files and folders by the names that they are saved under."""

_SAVES_BETWEEN_THINNING = 20


class Saved:
    def __init__(self, newest: NewestSummary, *, created: bool, left_out: dict[str, str]) -> None:
        self.commit = newest.commit
        self.id = newest.commit[:ID_LENGTH]
        self.created = created
        """False when nothing changed; `id` is then the newest checkpoint's."""
        self.left_out = sorted(left_out.items())
        """Each path that was not saved, with the reason."""
        self.makes_thinning_due = created and (newest.count or 0) % _SAVES_BETWEEN_THINNING == 0


def take_snapshot(
    store: WorktreeStore, config: Config, index: PrivateIndex, status: Status, cache: SaveCache, occasion: Occasion
) -> Snapshot:
    ration = Ration(cache.ration(), is_routine=occasion.is_routine)
    return Snapshot(store, config, status, Blobs(store.repo, index, cache.blobs(), ration))


def add_if_changed(snapshot: Snapshot, config: Config, cache: SaveCache, loops: Loops, occasion: Occasion) -> Saved:
    store = snapshot.store
    left_out = dict(snapshot.left_out)
    loops_on_disk = {key: attach(config, snapshot.blobs, sources, left_out) for key, sources in loops.items()}
    digest = snapshot.digest()
    _record_worktree(store, snapshot.git.git_dir, digest)

    newest = _newest(store)
    copies = {key: _copy_loop(store, cache, key, on_disk) for key, on_disk in loops_on_disk.items()}
    tally = tally_of_snapshot(snapshot)
    if newest and _is_up_to_date(newest, digest, copies) and not _needs_its_own(store, newest, occasion):
        created = False
    else:
        if newest:
            _pin_before_mass_deletion(store, newest, cache, tally)
        newest = _add_checkpoint(snapshot, digest, copies, occasion, previous=newest)
        created = True
    cache.update(snapshot.blobs, copies, snapshot.nested_memory, tally)
    return Saved(newest, created=created, left_out=left_out)


def _record_worktree(store: WorktreeStore, git_dir: str, digest: str) -> None:
    """Note which worktree the store now saves, after protecting what an earlier one at this path left."""
    birth = birth_of(git_dir)
    record = store.record()
    if not record or record.birth != birth:
        from loopctl.checkpoints.pins import meet_new_worktree

        meet_new_worktree(store, birth, digest)
    store.note(birth=birth, admin=os.path.basename(git_dir), retired="")
    store.announce()


def _newest(store: WorktreeStore) -> NewestSummary | None:
    """Summarise the newest checkpoint: from the cache if its ref still exists, or else from git, filling the cache."""
    cached = read_newest_cache(store)
    if cached and ref_exists(store.repo, store.git(), cached.ref):
        return cached
    from loopctl.checkpoints.history import summarise_newest

    newest = summarise_newest(store)
    if newest:
        write_newest_cache(store, newest)
    return newest


def _copy_loop(store: WorktreeStore, cache: SaveCache, key: str, on_disk: dict[str, str]) -> LoopCopy:
    """Complete a loop's files with the last copy of each file or folder that is missing now."""
    cached = cache.loop(key)
    if cached and cached.on_disk == on_disk and ref_exists(store.repo, store.git(), LOOP_REFS + key):
        return cached
    from loopctl.checkpoints.loop_files import loop_entries

    previous = loop_entries(store.repo, key)
    names_on_disk = {path.partition("/")[0] for path in on_disk}
    missing = {path: entry for path, entry in previous.items() if path.partition("/")[0] not in names_on_disk}
    entries = missing | on_disk
    return LoopCopy(on_disk, entries, changed=entries != previous)


def _is_up_to_date(newest: NewestSummary, digest: str, copies: dict[str, LoopCopy]) -> bool:
    return newest.digest == digest and not any(copy.changed for copy in copies.values())


def _needs_its_own(store: WorktreeStore, up_to_date: NewestSummary, occasion: Occasion) -> bool:
    """Tell whether to save although nothing changed.

    A person's checkpoint must keep its note, and be the one that a plain `restore` takes. One that files are about to
    be deleted on the strength of must not be an old one that has lost objects since. An `undo` must leave
    its mark, so that the next one goes on to an earlier loss.
    """
    if occasion.undid:
        return True
    if occasion.is_routine:
        return False
    from loopctl.checkpoints.save.lost_objects import is_complete

    if not is_complete(store.git(), up_to_date.commit):
        return True
    if occasion.reason not in (MANUAL, TAKEN_UP):
        return False
    from loopctl.checkpoints.history import newest

    last = newest(store)
    if last is None or last.is_by_product_of_restore:
        return True
    return occasion.message not in ("", last.message)


def _pin_before_mass_deletion(store: WorktreeStore, newest: NewestSummary, cache: SaveCache, now: Tally) -> None:
    """Pin the newest checkpoint if many of its files have been deleted since, so that later saves can't bury it."""
    before = cache.tally()
    if before is None and cache.exists():
        before = tally_of_newest(store)  # Damage to the cache must not cost the pin.
    if before and is_mass_deletion(store.path, before, now):
        from loopctl.checkpoints.pins import pin_before_mass_deletion

        pin_before_mass_deletion(store, newest.ref, newest.commit)


def _add_checkpoint(
    snapshot: Snapshot,
    digest: str,
    copies: dict[str, LoopCopy],
    occasion: Occasion,
    previous: NewestSummary | None,
) -> NewestSummary:
    from loopctl.checkpoints.save.write_commit import write_commit

    store = snapshot.store
    ref = _next_ref(store, previous)
    discard_newest_cache(store)
    commit = write_commit(snapshot, occasion, ref=ref, previous=previous.commit if previous else "", loops=copies)
    _sync_ref_folders(store, loops_changed=any(copy.changed for copy in copies.values()))
    count = 0
    if previous and previous.count is not None:
        count = previous.count + 1
    at_risk = bool(snapshot.changed_paths) or snapshot.detached or snapshot.has_nested_work
    newest = NewestSummary(ref=ref, commit=commit, digest=digest, at_risk=at_risk, count=count)
    write_newest_cache(store, newest)
    return newest


def _next_ref(store: WorktreeStore, previous: NewestSummary | None) -> str:
    moment = int(time.time() * 1000)
    if previous:
        # Names must rise even when the clock is set back.
        moment = max(moment, milliseconds_of(previous.ref) + 1)
    return checkpoint_ref(store.refs, moment)


def _sync_ref_folders(store: WorktreeStore, *, loops_changed: bool) -> None:
    """Make the new refs and their objects durable, which git has written but not flushed."""
    folders = [store.refs, "reftable"]
    if loops_changed:
        folders.append(LOOP_REFS)
    for folder in folders:
        try:
            sync_folder(os.path.join(store.repo.common_dir, folder))
        except FileNotFoundError:
            continue
