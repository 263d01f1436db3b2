"""Keep the loops' statuses current for `status --watch`, reading again only what has changed."""

import os
import time
from dataclasses import dataclass, replace

from loopctl.driver.liveness import Drivers
from loopctl.errors import LoopctlError, explained
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.loops.formats.registry import formats_in, loop_class
from loopctl.loops.locked_editing import LostStateError, reread, state_path
from loopctl.loops.record.holder import Nobody
from loopctl.loops.record.store import load_with_damage, record_file, recorded_keys
from loopctl.operations.log_tail import LogTail, log_tail
from loopctl.operations.situation import State
from loopctl.operations.status import LoopStatus, loop_statuses, present_situation
from loopctl.repository import Repository
from loopctl.system.process_identity import identify, is_alive
from loopctl.system.versioned_json import DamagedRecordError

_SURVEY_SECONDS = 15
"""Some changes show in no file of a loop: a merge by hand, a deleted worktree, an agent that someone else started."""
_RETRY_SECONDS = 3
_LOG_LINES_OF_ONE_LOOP = 100

_Stamp = tuple[int, int, int] | None
"""What changes when a file is written or replaced. A missing file has None."""


@dataclass(frozen=True)
class WatchedLoop:
    status: LoopStatus
    step_title: str
    """Empty for a loop that has no next step."""
    log: LogTail
    has_live_holder: bool
    """Whether the driver that the record names was alive at this reading. Only such a driver writes the log."""
    files: tuple[str, str]
    """The paths of its state file and its record."""

    @property
    def entry(self) -> LoopEntry:
        return self.status.entry

    def seconds_run(self, now: float) -> float | None:
        """Return how long the latest run has taken, by the clock of `--max-duration`. None if there was none."""
        since = self.entry.record.progress.spent.get("since")
        end = now if self.has_live_holder else self.log.written
        if not since or not end or self.status.situation.state is State.QUEUED:
            return None
        return max(end - since, 0)


class Watcher:
    """Reads all loops at once, and from then on at each `refresh`. With `only`, it keeps to that loop."""

    def __init__(self, repo: Repository, only: LoopEntry | None = None) -> None:
        self._repo = repo
        self.only = only
        self.loops: list[WatchedLoop] = []
        self.problem: LoopctlError | None = None
        """Why the last reading failed, so that `loops` is as it was before."""
        self._homes: list[str] = []
        """The checkouts in which state files are looked for."""
        self._stamps: dict[str, _Stamp] = {}
        self._survey_due = 0.0
        self._read_all()

    def refresh(self) -> None:
        survey_is_due = time.monotonic() >= self._survey_due
        try:
            if not self.problem:
                self._read_changes()
                if survey_is_due:
                    self._survey()
            elif survey_is_due:
                self._read_all()
        except (LoopctlError, OSError) as error:
            # Other commands move and delete files meanwhile, so the next reading may well succeed.
            self.problem = explained(error)
            self._survey_due = time.monotonic() + _RETRY_SECONDS

    def _read_all(self) -> None:
        self._homes = self._find_homes()
        # The stamps are taken first, so that a write during the reading counts as a change next time.
        self._stamps = self._take_stamps()
        entries = [entry for entry in find_loops(self._repo) if self.only is None or entry.id == self.only.id]
        self.loops = self._look_at(entries)
        self.problem = None
        self._survey_due = time.monotonic() + _SURVEY_SECONDS

    def _survey(self) -> None:
        """Look for the changes that show in none of the stamps."""
        self._homes = self._find_homes()
        statuses = loop_statuses(self._repo, [loop.entry for loop in self.loops])
        self.loops = [replace(loop, status=status) for loop, status in zip(self.loops, statuses, strict=True)]
        self._survey_due = time.monotonic() + _SURVEY_SECONDS

    def _read_changes(self) -> None:
        stamps = self._take_stamps()
        if stamps.keys() != self._stamps.keys():
            self._read_all()
            return
        changed_files = {path for path, stamp in stamps.items() if stamp != self._stamps[path]}
        self._stamps = stamps

        loops = []
        for loop in self.loops:
            is_stale = _has_lost_its_driver(loop) or not changed_files.isdisjoint(loop.files)
            present = self._read_again(loop) if is_stale else self._with_new_lines(loop)
            if present is None:
                self._read_all()
                return
            loops.append(present)
        self.loops = loops

    def _find_homes(self) -> list[str]:
        linked = [path for path in self._repo.linked_worktrees() if formats_in(path)]
        return [self._repo.root, *linked]

    def _take_stamps(self) -> dict[str, _Stamp]:
        paths = [record_file(self._repo, key) for key in recorded_keys(self._repo)]
        for home in self._homes:
            for format_name in formats_in(home):
                paths += loop_class(format_name).state_files(home)
        return {path: _stamp_of(path) for path in paths}

    def _read_again(self, known: WatchedLoop) -> WatchedLoop | None:
        """Return None where anything is or was lost or damaged, since only `find_loops` can sort that out."""
        entry = _entry_now(self._repo, known.entry)
        if entry is None:
            return None
        if entry.finished or not _holder_is_alive(entry):
            return self._look_at([entry])[0]
        # A driver writes several times a turn, and `loop_statuses` would read every worktree's store each time.
        situation = present_situation(self._repo, entry, Drivers(self._repo))
        return self._watched(replace(known.status, entry=entry, situation=situation), has_live_holder=True)

    def _look_at(self, entries: list[LoopEntry]) -> list[WatchedLoop]:
        # This is asked before the statuses are, so that a driver which dies in between is noticed next time.
        held = {entry.id for entry in entries if _holder_is_alive(entry)}
        statuses = loop_statuses(self._repo, entries)
        return [self._watched(status, has_live_holder=status.entry.id in held) for status in statuses]

    def _watched(self, status: LoopStatus, *, has_live_holder: bool) -> WatchedLoop:
        entry = status.entry
        files = (state_path(self._repo, entry.record), record_file(self._repo, entry.record.key))
        return WatchedLoop(status, _step_title(entry), self._log_of(entry), has_live_holder, files)

    def _with_new_lines(self, loop: WatchedLoop) -> WatchedLoop:
        if not loop.has_live_holder and self.only is None:
            return loop
        return replace(loop, log=self._log_of(loop.entry))

    def _log_of(self, entry: LoopEntry) -> LogTail:
        return log_tail(self._repo, entry.record.key, _LOG_LINES_OF_ONE_LOOP if self.only else 1)


def _entry_now(repo: Repository, known: LoopEntry) -> LoopEntry | None:
    """Read a sound loop's two files again. Return None if it was not sound, or no longer is."""
    if known.loop is None or known.record_problem:
        return None
    try:
        record, damage = load_with_damage(repo, known.record.key)
        record.observe(known.loop)  # A loop that only a plugin has driven has no stored record to say where it lies.
        loop = reread(repo, record)
    except (LostStateError, DamagedRecordError):
        return None
    record.observe(loop)
    return None if damage else LoopEntry(known.id, record, loop.worktree, loop)


def _stamp_of(path: str) -> _Stamp:
    try:
        state = os.stat(path)
    except OSError:
        return None
    return state.st_ino, state.st_size, state.st_mtime_ns


def _holder_is_alive(entry: LoopEntry) -> bool:
    holder = entry.record.holder
    return not isinstance(holder, Nobody) and is_alive(holder.process)


def _has_lost_its_driver(loop: WatchedLoop) -> bool:
    if loop.has_live_holder:
        return not _holder_is_alive(loop.entry)
    other_driver = loop.status.situation.driver
    return other_driver is not None and not identify(other_driver.pid)


def _step_title(entry: LoopEntry) -> str:
    if entry.loop is None or entry.finished:
        return ""
    try:
        return entry.loop.step().title
    except (LoopctlError, OSError):
        return ""  # One loop's unreadable document must not hide the others.
