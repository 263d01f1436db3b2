"""Drop old checkpoints, to bound storage: keep the recent ones, then one an hour for a day, then one a day.

One with a note, and those around thrown-away work, stay until they are `keep_days` old.
"""

import os
import time
from contextlib import suppress

from loopctl.checkpoints.history import is_only_copy, read_checkpoints
from loopctl.checkpoints.losses.worth_keeping import LossLedger
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.packing import pack_checkpoints
from loopctl.checkpoints.pins import forget
from loopctl.checkpoints.restore_journal import DamagedJournal, Journal, read_journal
from loopctl.checkpoints.stored_format import pin_ref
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
_FEWEST_WORTH_A_PACK = 10


def drop_old(repo: Repository, config: Config, *, dry_run: bool = False) -> int:
    """Drop every worktree's expired checkpoints, and return how many went. A busy worktree is left for next time."""
    stores = known_stores(repo)
    if dry_run:
        return sum(len(_Review(store).expired_refs(config)) for store in stores)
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
        is_surplus = rank >= config.keep_recent and period in periods_seen
        if _is_too_old(moment, config, now) or is_surplus:
            dropped.add(moment)
        periods_seen.add(period)
    return dropped


def _thin(store: WorktreeStore, config: Config) -> int:
    try:
        with store.lock(wait=0):
            review = _Review(store)
            expired = review.expired_refs(config)
            review.losses.remember()
            _pack_if_possible(store, review.checkpoints)
            change_refs(store.repo, store.git(), dict.fromkeys(expired, ""))
            if expired and not list_refs(store.git(), store.refs):
                forget(store)
            return len(expired)
    except BusyError:
        return 0


def _pack_if_possible(store: WorktreeStore, checkpoints: list[Checkpoint]) -> None:
    if len(checkpoints) < _FEWEST_WORTH_A_PACK:
        return
    # Loose objects lose nothing, and a gc that runs beside this may have packed them already.
    with suppress(GitError, OSError):
        pack_checkpoints(store.repo, checkpoints)


class _Review:
    """One worktree's checkpoints, and all that may protect them."""

    def __init__(self, store: WorktreeStore) -> None:
        self._store = store
        self.checkpoints = read_checkpoints(store.repo, store.refs)
        self.losses = LossLedger(store, self.checkpoints)

    def expired_refs(self, config: Config) -> list[str]:
        """Return the checkpoints that the schedule drops and that nothing else protects."""
        now = time.time()
        dropped = thinned_out([checkpoint.time for checkpoint in self.checkpoints], config, now)
        due = [checkpoint for checkpoint in self.checkpoints if checkpoint.time in dropped]
        if not due:
            return []
        pinned = set(list_refs(self._store.git(), pin_ref(self._store.refs)).values())
        journal = read_journal(self._store)
        young = {checkpoint.commit for checkpoint in due if not _is_too_old(checkpoint.time, config, now)}
        around_losses = self.losses.to_keep(expiring=young)
        expired = []
        for checkpoint in due:
            matters = bool(checkpoint.message) or checkpoint.commit in around_losses
            if matters and checkpoint.commit in young:
                continue
            if checkpoint.commit in pinned or _restore_may_need(journal, checkpoint):
                continue
            if checkpoint is self.checkpoints[0] and self._is_newest_still_needed():
                continue
            expired.append(checkpoint.ref)
        return expired

    def _is_newest_still_needed(self) -> bool:
        if git_dir_of(self._store.repo, self._store.path):
            return True
        return is_only_copy(self._store.git(), self.checkpoints[0])


def _is_too_old(moment: float, config: Config, now: float) -> bool:
    return now - moment > config.keep_days * _DAY


def _restore_may_need(journal: Journal | DamagedJournal | None, checkpoint: Checkpoint) -> bool:
    """Tell whether this checkpoint may be the one that finishes an interrupted restore, or the one that undoes it."""
    if journal is None:
        return False
    if isinstance(journal, DamagedJournal):
        # All that is still known of those two is that they were made before the journal was written.
        return checkpoint.time <= journal.written_at + _COARSEST_FILE_CLOCK
    return checkpoint.commit in (journal.target, journal.undo)
