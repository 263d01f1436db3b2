"""Keep storage bounded: the recent checkpoints, then one an hour for a day, then one a day."""

import os
import time

from loopctl.checkpoints.history import is_only_copy, read_checkpoints
from loopctl.checkpoints.pins import forget
from loopctl.checkpoints.worktree_store import CHECKPOINT_REFS, PIN_REFS, WorktreeStore, known_stores, pin_ref, time_of
from loopctl.config import Config
from loopctl.errors import BusyError
from loopctl.git.program import GitError
from loopctl.git.refs import change_refs, list_refs
from loopctl.git.worktree_files import git_dir_of
from loopctl.repository import Repository
from loopctl.system.versioned_json import read_cache

_HOUR, _DAY = 3600, 86400


def drop_old(repo: Repository, config: Config, *, dry_run: bool = False) -> int:
    """How many checkpoints went, over all worktrees. One that is busy is left for the next time."""
    places = known_stores(repo)
    return sum(len(_expired(place, config)) if dry_run else _thin(place, config) for place in places)


def thin_after_save(place: WorktreeStore, config: Config) -> None:
    """Once a day this also visits the worktrees that no longer save."""
    stamp = place.repo.data("retention-stamp")
    try:
        if os.path.exists(stamp) and abs(time.time() - os.path.getmtime(stamp)) < _DAY:
            _thin(place, config)
        else:
            with open(stamp, "wb"):
                drop_old(place.repo, config)
    except GitError:
        pass  # The checkpoint is safe. Most likely the user's gc holds the refs, and a later save catches up.


def thinned_out(times: list[float], config: Config, now: float) -> set[float]:
    """Which of these times the schedule drops."""
    dropped, periods = set(), set()
    for rank, moment in enumerate(sorted(times, reverse=True)):
        length = _HOUR if now - moment < _DAY else _DAY
        period = (length, moment // length)
        if now - moment > config.keep_days * _DAY or (rank >= config.keep_recent and period in periods):
            dropped.add(moment)
        periods.add(period)
    return dropped


def _thin(place: WorktreeStore, config: Config) -> int:
    try:
        with place.lock(wait=0):
            expired = _expired(place, config)
            change_refs(place.repo, place.git(), dict.fromkeys(expired, ""))
            if expired and not list_refs(place.git(), place.refs):
                forget(place)
            return len(expired)
    except BusyError:
        return 0


def _expired(place: WorktreeStore, config: Config) -> list[str]:
    git = place.git()
    found = list_refs(git, place.refs, pin_ref(place.refs))
    refs = [ref for ref in found if ref.startswith(CHECKPOINT_REFS) and ref.rpartition("/")[2].isdecimal()]
    kept = {commit for ref, commit in found.items() if ref.startswith(PIN_REFS)}
    restoring = read_cache(place.file("restoring.json"))
    kept.update(restoring.get(role, "") for role in ("target", "undo"))
    dropped = thinned_out(list(map(time_of, refs)), config, time.time())
    expired = [ref for ref in refs if time_of(ref) in dropped and found[ref] not in kept]
    if expired and expired[-1] == refs[-1] and _is_still_needed(place, refs[-1]):
        expired.pop()
    return expired


def _is_still_needed(place: WorktreeStore, newest_ref: str) -> bool:
    if git_dir_of(place.repo, place.path):
        return True
    return any(is_only_copy(place.git(), found) for found in read_checkpoints(place.repo, newest_ref))
