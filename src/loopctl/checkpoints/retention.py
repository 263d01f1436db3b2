"""Drop old checkpoints, to bound storage: keep the recent ones, then one an hour for a day, then one a day."""

import os
import time

from loopctl.checkpoints.history import is_only_copy, read_checkpoints
from loopctl.checkpoints.pins import forget
from loopctl.checkpoints.restore_journal import DamagedJournal, Journal, read_journal
from loopctl.checkpoints.stored_format import CHECKPOINT_REFS, PIN_REFS, has_time, pin_ref, time_of
from loopctl.checkpoints.worktree_store import WorktreeStore, known_stores
from loopctl.config import Config
from loopctl.errors import BusyError
from loopctl.git.admin_files import git_dir_of
from loopctl.git.program import GitError
from loopctl.git.refs import change_refs, list_refs
from loopctl.repository import Repository

_HOUR = 3600
_DAY = 24 * _HOUR
_COARSEST_FILE_CLOCK = 2


def drop_old(repo: Repository, config: Config, *, dry_run: bool = False) -> int:
    """Drop every worktree's expired checkpoints, and return how many went. A busy worktree is left for next time."""
    stores = known_stores(repo)
    if dry_run:
        return sum(len(_expired_refs(store, config)) for store in stores)
    return sum(_thin(store, config) for store in stores)


def thin_after_save(store: WorktreeStore, config: Config) -> None:
    """Drop this worktree's expired checkpoints, and once a day also those of the worktrees that no longer save."""
    stamp = store.repo.data("retention-stamp")
    all_were_thinned_today = os.path.exists(stamp) and abs(time.time() - os.path.getmtime(stamp)) < _DAY
    try:
        if all_were_thinned_today:
            _thin(store, config)
        else:
            open(stamp, "wb").close()
            drop_old(store.repo, config)
    except GitError:
        pass  # The checkpoint is safe. Most likely the user's gc holds the refs, and a later save catches up.


def thinned_out(times: list[float], config: Config, now: float) -> set[float]:
    """Return those of these times that the schedule drops. In each hour or day, the newest is the one that stays."""
    dropped = set()
    periods_seen = set()
    for rank, moment in enumerate(sorted(times, reverse=True)):
        age = now - moment
        period_length = _HOUR if age < _DAY else _DAY
        period = (period_length, moment // period_length)
        is_too_old = age > config.keep_days * _DAY
        is_surplus = rank >= config.keep_recent and period in periods_seen
        if is_too_old or is_surplus:
            dropped.add(moment)
        periods_seen.add(period)
    return dropped


def _thin(store: WorktreeStore, config: Config) -> int:
    try:
        with store.lock(wait=0):
            expired = _expired_refs(store, config)
            change_refs(store.repo, store.git(), dict.fromkeys(expired, ""))
            if expired and not list_refs(store.git(), store.refs):
                forget(store)
            return len(expired)
    except BusyError:
        return 0


def _expired_refs(store: WorktreeStore, config: Config) -> list[str]:
    """Return the checkpoints that the schedule drops and that nothing else protects."""
    commits = list_refs(store.git(), store.refs, pin_ref(store.refs))
    refs = [ref for ref in commits if ref.startswith(CHECKPOINT_REFS) and has_time(ref)]
    pinned = {commit for ref, commit in commits.items() if ref.startswith(PIN_REFS)}
    journal = read_journal(store)
    dropped = thinned_out([time_of(ref) for ref in refs], config, time.time())
    expired = []
    for ref in refs:
        if time_of(ref) not in dropped:
            continue
        if commits[ref] in pinned:
            continue
        if _restore_may_need(journal, ref, commits[ref]):
            continue
        is_newest = ref == refs[-1]
        if is_newest and _is_newest_still_needed(store, ref):
            continue
        expired.append(ref)
    return expired


def _restore_may_need(journal: Journal | DamagedJournal | None, ref: str, commit: str) -> bool:
    """Tell whether this checkpoint may be the one that finishes an interrupted restore, or the one that undoes it."""
    if journal is None:
        return False
    if isinstance(journal, DamagedJournal):
        # All that is still known of those two is that they were made before the journal was written.
        return time_of(ref) <= journal.written_at + _COARSEST_FILE_CLOCK
    return commit in (journal.target, journal.undo)


def _is_newest_still_needed(store: WorktreeStore, newest_ref: str) -> bool:
    if git_dir_of(store.repo, store.path):
        return True
    return any(is_only_copy(store.git(), checkpoint) for checkpoint in read_checkpoints(store.repo, newest_ref))
