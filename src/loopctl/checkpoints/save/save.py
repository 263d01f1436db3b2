"""Save a checkpoint. This is the hooks' hot path: what few saves need is imported when they need it."""

from __future__ import annotations

import os
import time

from loopctl.checkpoints.save.attachments import attach
from loopctl.checkpoints.save.blobs import hex_digest
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.checkpoints.worktree_store import LOOP_REFS, WorktreeStore, time_of
from loopctl.config import Config
from loopctl.git.program import GitError
from loopctl.git.refs import ref_exists, remove_stale_locks
from loopctl.git.worktree_files import birth_of
from loopctl.repository import Repository
from loopctl.system.atomic_files import sync_folder
from loopctl.system.versioned_json import read_cache, to_json, write_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Loops = dict[str, dict[str, str]]

ID_LENGTH = 10
MANUAL, BEFORE, PARTLY, AFTER = "manual", "before restore", "partly restored", "restored"
_ATTEMPTS = 4
_SAVES_BETWEEN_THINNING = 20
_MASS_DELETION = 25


class Saved:
    def __init__(self, commit: str, *, created: bool, left_out: dict[str, str]) -> None:
        self.commit = commit
        self.id = commit[:ID_LENGTH]
        self.created = created
        """False when nothing changed; `id` is then the newest checkpoint's."""
        self.left_out = sorted(left_out.items())


def save(
    repo: Repository,
    config: Config,
    worktree: str,
    *,
    reason: str,
    message: str = "",
    loops: Loops | None = None,
    wait: float = 30.0,
) -> Saved:
    """`loops` is {loop key: {name: path of a file or folder}}. A path that is missing keeps its previous copy."""
    place = WorktreeStore(repo, worktree)
    with place.lock(wait):
        saved = save_locked(place, config, reason=reason, message=message, loops=loops)
    if saved.created and read_cache(place.file("newest.json")).get("count", 0) % _SAVES_BETWEEN_THINNING == 0:
        from loopctl.checkpoints.retention import thin_after_save

        thin_after_save(place, config)
    return saved


def save_locked(
    place: WorktreeStore, config: Config, *, reason: str, message: str = "", loops: Loops | None = None
) -> Saved:
    attempt = 1
    while True:
        try:
            return _save_once(place, config, {"reason": reason, "message": message}, loops or {})
        except GitError as error:
            if error.disk_full:
                raise
            if attempt == _ATTEMPTS:
                raise place.broken(f"can't be saved: {error.message}") from None
        # The user's gc got in the way, or a crash spoiled what we keep between saves.
        place.discard("index", "newest.json")
        if cache := read_cache(place.file("cache.json")):
            write_cache(place.file("cache.json"), {**cache, "blobs": {}, "loops": {}})
        remove_stale_locks(place.repo, [LOOP_REFS + key for key in loops or {}])
        attempt += 1


def _save_once(place: WorktreeStore, config: Config, summary: dict[str, object], sources: Loops) -> Saved:
    git = place.worktree_git()
    os.makedirs(place.folder, exist_ok=True)
    cache = read_cache(place.file("cache.json"))
    snapshot = Snapshot(place, config, git, place.folder, cache.get("blobs", {}))
    left_out = dict(snapshot.left_out)
    present = {key: attach(config, snapshot.blobs, files, left_out) for key, files in sources.items()}
    digest = hex_digest("sha1", to_json(snapshot.content(), sort_keys=True).encode())
    record, birth = place.record(), birth_of(git.git_dir)
    if record.get("birth", "") != birth or not record:
        from loopctl.checkpoints.pins import meet_new_worktree

        meet_new_worktree(place, birth, digest)
    place.note(birth=birth, admin=os.path.basename(git.git_dir), retired="")
    place.announce()

    newest = _newest(place)
    loops, changed_loops = _merge_loops(place, present, cache.get("loops", {}))
    created = bool(changed_loops) or newest.get("digest") != digest or _needs_its_own(place, summary)
    tally = _tally(snapshot)
    if created:
        if newest and _is_mass_deletion(place, cache.get("tally"), tally):
            from loopctl.checkpoints.pins import pin

            pin(place, newest["ref"], newest["commit"])
        summary = {**summary, "worktree": place.repo.relative(place.path), "digest": digest}
        newest = _write(place, snapshot, summary, newest, loops, changed_loops)
    kept = {key: [present[key], loops[key]] for key in loops}
    if (new_cache := {"blobs": snapshot.blobs.remembered, "loops": kept, "tally": tally}) != cache:
        write_cache(place.file("cache.json"), new_cache)
    return Saved(newest["commit"], created=created, left_out=left_out)


def _write(
    place: WorktreeStore,
    snapshot: Snapshot,
    summary: dict[str, object],
    last: dict[str, Any],
    loops: Loops,
    changed: list[str],
) -> dict[str, Any]:
    from loopctl.checkpoints.save.write_commit import store

    # Names must rise even when the clock is set back.
    moment = max(int(time.time() * 1000), round(time_of(last["ref"]) * 1000) + 1 if last else 0)
    ref = f"{place.refs}{moment:013d}"
    place.discard("newest.json")
    commit = store(snapshot, summary, ref, loops, {key: LOOP_REFS + key for key in changed})
    for folder in (place.refs, "reftable", *([LOOP_REFS] if changed else [])):
        try:
            sync_folder(os.path.join(place.repo.common_dir, folder))  # git syncs a ref, but not the rename.
        except FileNotFoundError:
            continue
    at_risk = bool(snapshot.changed_paths) or snapshot.detached
    newest = {"ref": ref, "commit": commit, "digest": summary["digest"], "at_risk": at_risk}
    write_cache(place.file("newest.json"), {**newest, "count": last.get("count", -1) + 1})
    return newest


def _newest(place: WorktreeStore) -> dict[str, Any]:
    """newest.json only saves asking git. It is absent while a checkpoint is being written, so it never lags."""
    newest = read_cache(place.file("newest.json"))
    if newest and ref_exists(place.repo, place.git(), newest["ref"]):
        return newest
    from loopctl.checkpoints.history import describe_newest

    if newest := describe_newest(place):
        write_cache(place.file("newest.json"), newest)
    return newest


def _needs_its_own(place: WorktreeStore, summary: dict[str, object]) -> bool:
    """A person's checkpoint must keep its note, and be the one that a plain `restore` takes."""
    if summary["reason"] != MANUAL:
        return False
    from loopctl.checkpoints.history import newest

    last = newest(place)
    return not last or last.reason in (BEFORE, PARTLY) or summary["message"] not in ("", last.message)


def _merge_loops(
    place: WorktreeStore, present: Loops, cached: dict[str, list[dict[str, str]]]
) -> tuple[Loops, list[str]]:
    """Each loop's files with the missing ones carried over, and the keys of the loops that changed."""
    loops, changed = {}, []
    for key, entries in present.items():
        if key in cached and cached[key][0] == entries and ref_exists(place.repo, place.git(), LOOP_REFS + key):
            loops[key] = cached[key][1]
            continue
        from loopctl.checkpoints.loop_files import loop_entries

        previous = loop_entries(place.repo, key)
        names = {path.partition("/")[0] for path in entries}
        loops[key] = {path: entry for path, entry in previous.items() if path.partition("/")[0] not in names} | entries
        if loops[key] != previous:
            changed.append(key)
    return loops, changed


def _tally(snapshot: Snapshot) -> dict[str, Any]:
    entries = snapshot.status.staged | snapshot.tracked | snapshot.untracked
    return {
        "present": [path for path, entry in entries.items() if entry],
        "deleted": [path for path, entry in entries.items() if not entry],
        "files": snapshot.index.facts["files"] + len(snapshot.untracked),
    }


def _is_mass_deletion(place: WorktreeStore, before: dict[str, Any] | None, now: dict[str, Any]) -> bool:
    if not before:
        return False
    gone = set(now["deleted"]).difference(before["deleted"])
    missed = set(before["present"]).difference(now["present"])
    gone.update(path for path in missed if not os.path.lexists(os.path.join(place.path, path)))
    moved = {os.path.basename(path) for path in set(now["present"]).difference(before["present"])}
    return sum(os.path.basename(path) not in moved for path in gone) >= min(_MASS_DELETION, max(3, before["files"] / 2))
