"""Find out how the loop stands that another was queued after. This reads a few small files and starts no process."""

from enum import Enum, auto
from typing import NamedTuple

from loopctl.errors import LoopctlError
from loopctl.loops.cleaned_loops import read_cleaned
from loopctl.loops.locked_editing import LostStateError, reread
from loopctl.loops.model import Standing, Stop
from loopctl.loops.record.holder import Nobody
from loopctl.loops.record.store import load_record
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.process_identity import is_alive

ELSEWHERE = "elsewhere"
"""Stands for the instance of a predecessor that is known only by its ID on the remote."""


class Fate(Enum):
    DONE = auto()
    RUNNING = auto()
    QUEUED = auto()
    NEEDS_PERSON = auto()
    INTERRUPTED = auto()
    UNREADABLE = auto()
    FAILED = auto()
    CANCELLED = auto()
    REMOVED = auto()
    """It was cleaned before it was done."""
    ELSEWHERE = auto()
    """It is another machine's, and only the remote can say more."""

    @property
    def ends_the_wait(self) -> bool:
        """Whether the loop has ended unfinished, so that waiting for it would be in vain."""
        return self in (Fate.FAILED, Fate.CANCELLED, Fate.REMOVED)


class Predecessor(NamedTuple):
    id: str
    fate: Fate
    held_up_by: str = ""
    """A loop further ahead in the chain, if the fate is that one's."""


def awaited_key(follower: Record) -> str:
    key, _, _instance = follower.grants.waits_for.partition(".")
    return key


def awaited_record(repo: Repository, follower: Record) -> Record | None:
    """Return the predecessor's record, or None if it is gone. A later loop of the same name has the same key."""
    key, _, instance = follower.grants.waits_for.partition(".")
    record = load_record(repo, key)
    return record if record.local.instance == instance else None


def predecessor_of(repo: Repository, follower: Record) -> Predecessor:
    loop_id = follower.grants.after_id
    try:
        record = awaited_record(repo, follower)
        if record is None:
            cleaned = read_cleaned(repo, follower.grants.waits_for)
            if cleaned is None and follower.grants.waits_for.endswith(f".{ELSEWHERE}"):
                return Predecessor(loop_id, Fate.ELSEWHERE)
            return Predecessor(loop_id, Fate.DONE if cleaned and cleaned.was_done else Fate.REMOVED)
        fate = _fate_of(repo, record)
    except LoopctlError:
        return Predecessor(loop_id, Fate.UNREADABLE)
    if record.grants.waits_for and fate in (Fate.RUNNING, Fate.QUEUED):
        # One that is itself only waiting gets no further than the loop ahead of it.
        ahead = predecessor_of(repo, record)
        if ahead.fate not in (Fate.DONE, Fate.RUNNING):
            return Predecessor(loop_id, ahead.fate, ahead.held_up_by or ahead.id)
    return Predecessor(loop_id, fate)


def _fate_of(repo: Repository, record: Record) -> Fate:
    standing = _standing(repo, record)
    stop = record.progress.stop
    if standing is Standing.CANCELLED:
        return Fate.CANCELLED
    # A driver has the last word, since it takes back an agent's own tick that the verify command has not passed.
    if not isinstance(record.holder, Nobody) and is_alive(record.holder.process):
        return Fate.RUNNING
    if standing is Standing.DONE:
        return Fate.DONE
    if standing is Standing.FAILED or stop in (Stop.FAILED, Stop.STALLED, Stop.ERROR):
        return Fate.FAILED
    if standing is Standing.BLOCKED or stop in (Stop.BLOCKED, Stop.APPROVAL, Stop.BUDGET, Stop.LIMITED):
        return Fate.NEEDS_PERSON
    return Fate.QUEUED if record.progress.never_ran else Fate.INTERRUPTED


def _standing(repo: Repository, record: Record) -> Standing | None:
    try:
        return reread(repo, record).standing
    except LostStateError:
        return record.seen.standing
