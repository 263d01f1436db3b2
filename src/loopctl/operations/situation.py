"""Work out where a loop stands, why, and what the user should do next. This is pure: status.py gathers the facts."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from loopctl.agents.hook_protocol import CLOSED_BY_PERSON
from loopctl.driver.liveness import LiveDriver
from loopctl.loops.discovery import Loss
from loopctl.loops.model import Standing, Stop
from loopctl.loops.record.holder import Holder, Nobody
from loopctl.remote.reasons import says_loop_awaits_remote, says_loop_has_left


class State(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    NEEDS_YOU = "needs you"
    INTERRUPTED = "interrupted"
    QUEUED = "queued"
    ELSEWHERE = "elsewhere"
    """It was handed off, or another machine took it over."""
    FAILED = "failed"
    CANCELLED = "cancelled"
    DONE = "done"
    ENDED = "ended"
    """The state file is lost, so the outcome is unknown."""
    CORRUPT = "corrupt"


class Cause(Enum):
    STATED = auto()
    """The record or the state file gives the reason, which is `Situation.detail`."""
    DRIVEN = auto()
    ASKS_IN_CONVERSATION = auto()
    ERROR_IN_CONVERSATION = auto()
    DRIVER_DIED = auto()
    CONVERSATION_ENDED = auto()
    PROCESS_UNKNOWN = auto()
    NO_DRIVER = auto()
    STATE_CORRUPT = auto()
    STATE_VANISHED = auto()
    STATE_OVERWRITTEN = auto()
    RECORD_DAMAGED = auto()
    RECORD_LOST = auto()
    LATER_FORMAT = auto()
    FINISHED = auto()
    """It is done on a branch of its own, and `Situation.work` says where that stands."""


class NextMove(Enum):
    FOLLOW = auto()
    RESUME = auto()
    ANSWER = auto()
    APPROVE = auto()
    REOPEN = auto()
    FORCE = auto()
    GIVE_VERIFY = auto()
    GIVE_VERIFY_AND_FORCE = auto()
    RESUME_EARLIER = auto()
    BRING_WORK_IN = auto()
    MERGE = auto()
    MERGE_INTO = auto()
    PUBLISH = auto()
    VIEW_PULL_REQUEST = auto()
    CLEAN = auto()
    UPGRADE = auto()
    ASK_REMOTE = auto()


class Work(NamedTuple):
    """Where the work on a loop's own branch stands."""

    base: str
    made_commits: bool = False
    """Whether it is known to have made any. An older loop doesn't record where its branch began."""
    has_unlanded_commits: bool = False
    has_uncommitted: bool = False
    wants_pull_request: bool = False
    pull_request: str = ""
    is_pushed: bool = False
    missing_base: str = ""
    """The loop's own base if no local branch has that name, in which case `base` stands in for it."""
    is_in_mid_merge: bool = False
    commit_elsewhere: str = ""
    """A commit with work of the loop's that its branch lacks."""


@dataclass(frozen=True)
class LoopFacts:
    # From the state file, or as last seen if that is lost.
    standing: Standing | None = Standing.ACTIVE
    finished: bool = False
    loss: Loss | None = None
    state_reason: str = ""
    gate: str = ""
    """The question that the loop waits on, if the record holds it at a gate."""
    state_is_past_gate: bool = False

    # From the record.
    record_is_damaged: bool = False
    record_is_lost: bool = False
    is_of_later_format: bool = False
    holder: Holder = Nobody()
    stop: Stop | None = None
    reason: str = ""
    waiting_until: float = 0.0

    # From the machine.
    live_driver: LiveDriver | None = None
    conversation_error: str = ""
    """The API error at which the user's own conversation stands idle."""
    conversation_ending: str | None = None
    """How the conversation that last drove it ended, with "" if its agent died. None if none is known."""
    needs_force: bool = False
    work: Work | None = None
    """Known only for a loop that is done, on a branch of its own."""


@dataclass(frozen=True)
class Situation:
    state: State
    cause: Cause
    next_move: NextMove
    detail: str = ""
    driver: LiveDriver | None = None
    until: float | None = None
    may_resume_unattended: bool = False
    """No person stopped it, so `resume --all` may go on."""
    work: Work | None = None
    earlier_loop: str = ""
    """The one that must be resumed before this one can begin."""


_STATE_AFTER = {
    Stop.BLOCKED: State.NEEDS_YOU,
    Stop.APPROVAL: State.NEEDS_YOU,
    Stop.BUDGET: State.NEEDS_YOU,
    Stop.LIMITED: State.NEEDS_YOU,
    Stop.STALLED: State.FAILED,
    Stop.FAILED: State.FAILED,
    Stop.ERROR: State.FAILED,
    Stop.INTERRUPTED: State.INTERRUPTED,
    Stop.PAUSED: State.INTERRUPTED,
    Stop.QUEUED: State.QUEUED,
}


def situation_of(facts: LoopFacts) -> Situation:
    """Several facts can hold at once, so they are tried in the order in which they matter to the user."""
    if facts.is_of_later_format:
        return Situation(State.CORRUPT, Cause.LATER_FORMAT, NextMove.UPGRADE)
    if facts.record_is_lost:
        return Situation(State.CORRUPT, Cause.RECORD_LOST, _way_on_without_record(facts))
    if facts.standing is Standing.DONE and facts.loss is not Loss.CORRUPT:
        return _done(facts)
    if facts.live_driver:
        return _while_driven(facts)
    if facts.record_is_damaged:
        return Situation(State.CORRUPT, Cause.RECORD_DAMAGED, NextMove.RESUME)
    if facts.loss is Loss.CORRUPT:
        return Situation(State.CORRUPT, Cause.STATE_CORRUPT, NextMove.RESUME)
    if facts.loss is Loss.OVERWRITTEN:
        return Situation(State.ENDED, Cause.STATE_OVERWRITTEN, NextMove.RESUME)
    if facts.loss is Loss.VANISHED:
        return Situation(State.ENDED, Cause.STATE_VANISHED, NextMove.RESUME)
    if facts.standing and facts.standing is not Standing.ACTIVE:
        return _with_gate(_stopped_in_state_file(facts, Stop(facts.standing)), facts.gate)
    if facts.gate:
        return _at_gate(facts)
    if facts.stop and facts.stop in _STATE_AFTER:
        return _released(facts, facts.stop)
    return _abandoned(facts)


def _way_on_without_record(facts: LoopFacts) -> NextMove:
    if facts.loss or facts.standing is Standing.DONE:
        return NextMove.CLEAN
    return NextMove.GIVE_VERIFY_AND_FORCE if facts.needs_force else NextMove.GIVE_VERIFY


def _done(facts: LoopFacts) -> Situation:
    reason = facts.reason if facts.stop is Stop.DONE else ""
    if facts.work is None:
        return Situation(State.DONE, Cause.STATED, NextMove.CLEAN, reason)
    return Situation(State.DONE, Cause.FINISHED, _way_to_land(facts.work), reason, work=facts.work)


def _way_to_land(work: Work) -> NextMove:
    merge = NextMove.MERGE_INTO if work.missing_base else NextMove.MERGE
    if not work.has_unlanded_commits:
        if work.has_uncommitted:
            return merge
        return NextMove.BRING_WORK_IN if work.commit_elsewhere else NextMove.CLEAN
    if work.pull_request and work.is_pushed:
        return NextMove.VIEW_PULL_REQUEST
    if work.pull_request or work.wants_pull_request:
        return NextMove.PUBLISH
    return merge


def _while_driven(facts: LoopFacts) -> Situation:
    is_held = not isinstance(facts.holder, Nobody)
    if is_held and facts.stop is Stop.APPROVAL:
        return Situation(State.NEEDS_YOU, Cause.ASKS_IN_CONVERSATION, NextMove.FOLLOW, facts.reason, facts.live_driver)
    if error := facts.conversation_error:
        return Situation(State.NEEDS_YOU, Cause.ERROR_IN_CONVERSATION, NextMove.FOLLOW, error, facts.live_driver)
    if is_held and facts.waiting_until:
        until = None if says_loop_awaits_remote(facts.reason) else facts.waiting_until
        return Situation(State.WAITING, Cause.STATED, NextMove.FOLLOW, facts.reason, until=until)
    return Situation(State.RUNNING, Cause.DRIVEN, NextMove.FOLLOW, driver=facts.live_driver)


def _stopped_in_state_file(facts: LoopFacts, files_stop: Stop) -> Situation:
    if files_stop is Stop.CANCELLED:
        return Situation(State.CANCELLED, Cause.STATED, _way_on(facts, files_stop), facts.state_reason)
    # State files have no word for a stall or an error, so the record is the more exact where it tells the same story.
    if facts.stop and facts.stop in (files_stop, Stop.STALLED, Stop.ERROR):
        reason = facts.reason or facts.state_reason
        return Situation(_STATE_AFTER[facts.stop], Cause.STATED, _way_on(facts, facts.stop), reason)
    return Situation(_STATE_AFTER[files_stop], Cause.STATED, _way_on(facts, files_stop), facts.state_reason)


def _way_on(facts: LoopFacts, stop: Stop) -> NextMove:
    if facts.finished:
        return NextMove.REOPEN
    return NextMove.ANSWER if stop is Stop.BLOCKED else NextMove.RESUME


def _with_gate(situation: Situation, gate: str) -> Situation:
    """Add that a loop which has stopped for another reason will still ask before it goes on."""
    if not gate:
        return situation
    parts = (situation.detail, f"it still waits for you: {gate}")
    return replace(situation, detail="; ".join(part for part in parts if part))


def _at_gate(facts: LoopFacts) -> Situation:
    """Show the gate however the last driver ended. The recorded reason goes first, since it may be a refusal."""
    recorded = facts.reason if facts.stop is Stop.APPROVAL and not facts.state_is_past_gate else ""
    return Situation(State.NEEDS_YOU, Cause.STATED, NextMove.APPROVE, recorded or facts.gate)


def _released(facts: LoopFacts, stop: Stop) -> Situation:
    if stop is Stop.PAUSED and says_loop_has_left(facts.reason):
        return Situation(State.ELSEWHERE, Cause.STATED, NextMove.ASK_REMOTE, facts.reason)
    unattended = stop in (Stop.INTERRUPTED, Stop.QUEUED)
    state = _STATE_AFTER[stop]
    return Situation(state, Cause.STATED, _way_on(facts, stop), facts.reason, may_resume_unattended=unattended)


def _abandoned(facts: LoopFacts) -> Situation:
    """The state file says that the loop is active, and no driver has said why it let go."""
    if not isinstance(facts.holder, Nobody):
        if not facts.holder.process:
            return Situation(State.RUNNING, Cause.PROCESS_UNKNOWN, NextMove.RESUME)
        return Situation(State.INTERRUPTED, Cause.DRIVER_DIED, NextMove.RESUME, may_resume_unattended=True)
    if facts.conversation_ending is not None:
        return Situation(
            State.INTERRUPTED,
            Cause.CONVERSATION_ENDED,
            NextMove.RESUME,
            facts.conversation_ending,
            may_resume_unattended=facts.conversation_ending not in CLOSED_BY_PERSON,
        )
    return Situation(State.INTERRUPTED, Cause.NO_DRIVER, NextMove.FORCE if facts.needs_force else NextMove.RESUME)
