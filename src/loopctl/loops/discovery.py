"""List every loop of a repository: those whose files are there, and those known only from loopctl's records."""

import os
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from loopctl.errors import BadFileError
from loopctl.loops.formats.registry import FORMATS
from loopctl.loops.model import Loop
from loopctl.loops.record.parts import LastSeen
from loopctl.loops.record.store import load_with_damage, loop_folder, recorded_keys
from loopctl.loops.record.transitions import Record
from loopctl.loops.state_scan import UnreadableState, scan_checkouts
from loopctl.repository import Repository
from loopctl.system.versioned_json import DamagedRecordError


class Loss(StrEnum):
    """How a loop's state file was lost."""

    CORRUPT = "corrupt"
    VANISHED = "vanished"
    OVERWRITTEN = "overwritten"


class LoopEntry(NamedTuple):
    """One line of the list of loops. `loop` is None exactly when there is a `loss`."""

    id: str
    """Unique in the repository, unlike a loop's own."""
    record: Record
    """Describes the loop even where none is stored. Its `key` is empty for a corrupt file that was never seen whole."""
    worktree: str
    loop: Loop | None = None
    loss: Loss | None = None
    state_problem: BadFileError | None = None
    record_problem: DamagedRecordError | None = None
    record_is_lost: bool = False
    """Whether its copy can't be read either, so that `record` has only what the state file says."""

    @property
    def branch(self) -> str:
        return self.record.seen.branch

    @property
    def finished(self) -> bool:
        return self.record.seen.finished

    @property
    def is_identified(self) -> bool:
        """Whether its state file or its record says which loop it is, and so which worktree is its own."""
        return bool(self.record.key and self.record.seen.state_file)

    @property
    def is_of_later_format(self) -> bool:
        """Whether a later release recorded it in a loop format that this one doesn't have."""
        return self.is_identified and self.record.seen.format not in FORMATS


def find_loops(repo: Repository) -> list[LoopEntry]:
    scan = scan_checkouts(repo, repo.checkouts())
    records, damage = _load_records(repo)
    lost_keys = damage.keys() - records.keys()

    entries = []
    for loop in scan.loops:
        record = records.pop(loop.key, None) or Record(loop.key)
        loop.hold_at_gate(record.gate_holding(loop))
        record.observe(loop)
        entries.append(LoopEntry(loop.id, record, loop.worktree, loop))

    without_loop = sorted(records.values(), key=lambda record: _last_changed(repo, record), reverse=True)
    for unreadable in scan.unreadable:
        record = _take_record_of(repo, unreadable, without_loop)
        entries.append(_lost(repo, record, Loss.CORRUPT)._replace(state_problem=unreadable.problem))

    files_in_use = {entry.record.seen.state_file for entry in entries}
    for record in without_loop:
        loss = Loss.OVERWRITTEN if record.seen.state_file in files_in_use else Loss.VANISHED
        entries.append(_lost(repo, record, loss))

    for key in sorted(lost_keys - {loop.key for loop in scan.loops}):
        entries.append(_lost(repo, Record(key, LastSeen(id=key)), Loss.VANISHED))

    return _with_unique_ids(
        entry._replace(record_problem=damage.get(entry.record.key), record_is_lost=entry.record.key in lost_keys)
        for entry in entries
    )


def find_loop(repo: Repository, key: str) -> LoopEntry | None:
    return next((entry for entry in find_loops(repo) if entry.record.key == key), None)


def _load_records(repo: Repository) -> tuple[dict[str, Record], dict[str, DamagedRecordError]]:
    """Return the records that can be read, if only from their copies, and the damage to any, both by key."""
    records = {}
    damage = {}
    for key in recorded_keys(repo):
        try:
            record, problem = load_with_damage(repo, key)
        except DamagedRecordError as lost:
            damage[key] = lost
            continue
        if record.id:
            records[key] = record
            if problem:
                damage[key] = problem
    return records, damage


def _last_changed(repo: Repository, record: Record) -> float:
    """Every write of a record renames a file in its folder."""
    return os.path.getmtime(loop_folder(repo, record.key))


def _take_record_of(repo: Repository, unreadable: UnreadableState, records: list[Record]) -> Record:
    """Remove from `records` the first that names this file. Without one, make one up from the file's place."""
    state_file = repo.relative(unreadable.path)
    for record in records:
        if record.seen.state_file == state_file:
            records.remove(record)
            return record
    home = repo.relative(unreadable.home)
    guessed_id = unreadable.kind.guess_id(repo, unreadable.home, unreadable.path)
    return Record("", LastSeen(guessed_id, unreadable.kind.format, state_file, home=home, worktree=home))


def _lost(repo: Repository, record: Record, loss: Loss) -> LoopEntry:
    return LoopEntry(record.id, record, repo.absolute(record.seen.worktree), loss=loss)


def _with_unique_ids(entries: Iterable[LoopEntry]) -> list[LoopEntry]:
    by_id: dict[str, LoopEntry] = {}
    for entry in entries:
        suffix = entry.record.key[-6:] or entry.record.seen.format
        unique_id = entry.id
        while unique_id in by_id:
            unique_id += f"-{suffix}"
        by_id[unique_id] = entry._replace(id=unique_id)
    return list(by_id.values())
