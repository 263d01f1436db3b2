"""`loopctl tell`: give a loop's agent a message, or withdraw those that it was given."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from loopctl.driver.liveness import Drivers, live_loopctl
from loopctl.driver.message_delivery import takes_messages_in_mid_turn
from loopctl.errors import NotResumableError
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.locked_editing import editing, reread
from loopctl.loops.messages import DamagedMessagesError, Messages, keep_damaged_messages, write_messages
from loopctl.loops.model import Loop, ResumeChoice, Standing, Stop
from loopctl.loops.record.holder import UsersConversation
from loopctl.loops.record.store import write_lock
from loopctl.loops.record.transitions import Record
from loopctl.operations.loop_messages import forget_earlier_loop, messages_of, open_question
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.process_identity import is_alive

_ANSWERED = "its question is answered"


class Arrival(StrEnum):
    """When the agent gets a message. The values are printed in JSON."""

    THIS_TURN = "this turn"
    NEXT_TURN = "next turn"
    AT_RESUME = "at resume"


@dataclass(frozen=True)
class Told:
    text: str
    arrival: Arrival
    question: str
    """What the agent was blocked on, if the message answers that."""
    queued: bool
    """Whether the answer has put the loop in the queue of `resume --all`."""


@dataclass(frozen=True)
class Withdrawal:
    count: int = 0
    given_count: int = 0
    """How many of them the agent had got already."""
    was_damaged: bool = False
    kept_in: str = ""
    """Where the damaged file is now."""


def tell(repo: Repository, entry: LoopEntry, text: str, *, dry_run: bool) -> Told:
    if entry.finished:
        raise _too_late(entry.id, entry.record.seen.standing)
    if problem := entry.state_problem or entry.record_problem:
        raise problem
    has_agent_at_work = Drivers(repo).of_loop(entry) is not None
    if dry_run:
        told, _ = _add(entry, reread(repo, entry.record), entry.record, text, may_queue=not has_agent_at_work)
        return told
    # A driver ends a loop under the same lock, so either it sees this message or the message is refused.
    with editing(repo, entry.record) as (loop, record):
        forget_earlier_loop(loop, record)
        told, messages = _add(entry, loop, record, text, may_queue=not has_agent_at_work)
        write_messages(repo, record.key, messages)
    return told


def withdraw(repo: Repository, entry: LoopEntry, *, dry_run: bool) -> Withdrawal:
    if dry_run:
        return _withdrawal(repo, entry)[0]
    key = entry.record.key
    _ask_again_if_answer_is_unread(repo, entry)
    with write_lock(repo, key):
        withdrawal, left = _withdrawal(repo, entry)
        if withdrawal.was_damaged:
            withdrawal = Withdrawal(was_damaged=True, kept_in=keep_damaged_messages(repo, key))
        if withdrawal.count or withdrawal.was_damaged:
            write_messages(repo, key, left)
    return withdrawal


def _ask_again_if_answer_is_unread(repo: Repository, entry: LoopEntry) -> None:
    """A loop that `tell` queued is blocked as before once its answer is withdrawn."""
    if not entry.loop or entry.record.progress.reason != _ANSWERED:
        return
    with suppress(DamagedMessagesError), editing(repo, entry.record) as (loop, record):
        questions = [message.question for message in messages_of(repo, loop, record).unread if message.question]
        if questions and record.progress.reason == _ANSWERED:
            loop.stop(Stop.BLOCKED, questions[-1])
            record.release(Stop.BLOCKED, questions[-1])


def _withdrawal(repo: Repository, entry: LoopEntry) -> tuple[Withdrawal, Messages]:
    """Return what withdrawing comes to, and what is then stored."""
    try:
        messages = messages_of(repo, entry.loop, entry.record)
    except DamagedMessagesError:
        return Withdrawal(was_damaged=True), Messages()
    count = len(messages.standing)
    return Withdrawal(count, given_count=count - len(messages.unread)), messages.with_all_withdrawn()


def _add(entry: LoopEntry, loop: Loop, record: Record, text: str, *, may_queue: bool) -> tuple[Told, Messages]:
    """Change the loop and its record in memory, and return the messages to store."""
    if loop.finished:
        raise _too_late(entry.id, loop.standing)
    question = open_question(loop, record)
    messages = messages_of(loop.repo, loop, record).with_added(text, question)
    queued = may_queue and _was_stopped_by_question(loop, record)
    if queued:
        loop.resume(ResumeChoice(driver_is_gone=True))
        record.release(Stop.QUEUED, _ANSWERED)
    return Told(text, _arrival(loop.repo, record), question, queued), messages


def _was_stopped_by_question(loop: Loop, record: Record) -> bool:
    """A loop that something other than loopctl left blocked is not queued, since nobody has chosen its agent."""
    if loop.standing is Standing.BLOCKED:
        # A `tell` that was killed may have written the record and not the state.
        return record.progress.stop in (Stop.BLOCKED, Stop.QUEUED)
    return loop.standing is Standing.ACTIVE and record.progress.stop is Stop.BLOCKED


def _arrival(repo: Repository, record: Record) -> Arrival:
    holder = record.holder
    if isinstance(holder, UsersConversation):
        # Only its hooks carry such a loop on, so without them there is no next turn either.
        is_open = not holder.process or is_alive(holder.process)
        is_driven = is_open and takes_messages_in_mid_turn(repo, record)
    else:
        is_driven = live_loopctl(record) is not None
    if not is_driven:
        return Arrival.AT_RESUME
    waits_for_person = record.progress.stop is Stop.APPROVAL
    if takes_messages_in_mid_turn(repo, record) and not waits_for_person:
        return Arrival.THIS_TURN
    return Arrival.NEXT_TURN


def _too_late(loop_id: str, standing: Standing | None) -> NotResumableError:
    resume = f"loopctl resume {argument(loop_id)}"
    if standing is Standing.DONE:
        return NotResumableError(
            f"Loop {loop_id} is done, so no agent would get the message",
            f"Give it as a follow-up: `{resume} -m TEXT`.",
        )
    return NotResumableError(
        f"Loop {loop_id} has ended, so no agent would get the message",
        f"Continue the loop with it: `{resume} --reopen -m TEXT`.",
    )
