"""Add to a loop's situation that it has not begun, that it waits for another, or that it will stop after its step."""

from dataclasses import replace

from loopctl.driver.predecessor_text import why_it_waits
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.locked_editing import NOT_LAUNCHED
from loopctl.loops.model import Stop
from loopctl.loops.predecessor import Fate, predecessor_of
from loopctl.loops.record.transitions import Record
from loopctl.operations.situation import Cause, NextMove, Situation, State
from loopctl.repository import Repository


def with_place_in_queue(repo: Repository, entry: LoopEntry, situation: Situation) -> Situation:
    record = entry.record
    if _is_only_queued(record, situation):
        situation = replace(situation, state=State.QUEUED)
    if record.grants.waits_for and situation.state in (State.QUEUED, State.RUNNING):
        return _behind_predecessor(repo, record, situation)
    if record.progress.last_step and situation.state in (State.RUNNING, State.WAITING, State.INTERRUPTED):
        return _with_remark(situation, "it stops after this step")
    return situation


def _is_only_queued(record: Record, situation: Situation) -> bool:
    """However its driver let go, a loop that never ran was not interrupted. An earlier release kept only the reason."""
    never_ran = record.progress.never_ran or record.progress.reason == NOT_LAUNCHED
    return never_ran and situation.state is State.INTERRUPTED and situation.cause in (Cause.STATED, Cause.DRIVER_DIED)


def _behind_predecessor(repo: Repository, record: Record, situation: Situation) -> Situation:
    predecessor = predecessor_of(repo, record)
    behind = replace(situation, cause=Cause.STATED, detail=why_it_waits(predecessor))
    if situation.state is State.RUNNING:
        return situation if predecessor.fate is Fate.DONE else replace(behind, state=State.WAITING)
    if predecessor.fate is Fate.REMOVED:
        return replace(behind, state=State.NEEDS_YOU, next_move=NextMove.FORCE)
    if predecessor.fate.ends_the_wait:
        earlier_loop = predecessor.held_up_by or predecessor.id
        return replace(behind, state=State.NEEDS_YOU, next_move=NextMove.RESUME_EARLIER, earlier_loop=earlier_loop)
    if record.progress.stop is Stop.QUEUED:
        return _with_remark(behind, "it won't begin until it is resumed")
    return _with_remark(situation, behind.detail)


def _with_remark(situation: Situation, remark: str) -> Situation:
    """The cause's own words go first, where they still matter."""
    earlier = "its driver died" if situation.cause is Cause.DRIVER_DIED else situation.detail
    return replace(situation, cause=Cause.STATED, detail=f"{earlier}; {remark}" if earlier else remark)
