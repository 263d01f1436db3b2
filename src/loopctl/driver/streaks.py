"""Follow runs of failed turns, by which decision.py tells a blip from a lasting fault. These functions are pure."""

from loopctl.agents.base import Turn
from loopctl.agents.failure import Failure
from loopctl.config import Config
from loopctl.loops.record.parts import Progress, Streaks

FAILED_TURNS_IN_A_CONVERSATION = 2
"""After that many in a row the conversation is given up, so any further one was in a fresh conversation."""

_WAITED_OUT = (Failure.USAGE_LIMIT, Failure.MAX_USAGE, Failure.BUSY)
_HOLD_UPS = (Failure.USAGE_LIMIT, Failure.BUSY, Failure.SERVER)


def is_cut_off(failure: Failure | None) -> bool:
    """Tell whether a turn ended through no fault of its step."""
    return failure not in (None, Failure.FAILED_TURN)


def streaks_after(before: Progress, turn: Turn, config: Config, *, changed: bool, now: float) -> Streaks:
    if turn.failure is None:
        return Streaks()
    if turn.failure is Failure.FAILED_TURN:
        return Streaks(failed_turns=_failed_turns(before, turn, changed=changed))
    held_up_since = _held_up_since(before, turn, config, changed=changed, now=now)
    if turn.failure in _WAITED_OUT:
        return Streaks(before.cut_offs, before.idle_cut_offs, before.failed_turns, held_up_since)
    idle_cut_offs = 1 if changed else before.idle_cut_offs + 1
    failed_turns = before.failed_turns
    if turn.failure is Failure.BAD_CONVERSATION:
        # It is known to lie in the conversation, so that gets no second try.
        failed_turns = max(_failed_turns(before, turn, changed=changed), FAILED_TURNS_IN_A_CONVERSATION)
    return Streaks(before.cut_offs + 1, idle_cut_offs, failed_turns, held_up_since)


def _failed_turns(before: Progress, turn: Turn, *, changed: bool) -> int:
    if not turn.conversation:
        return 0  # A plain program that exits with an error has no service that could refuse it.
    return 1 if changed else before.failed_turns + 1


def _held_up_since(before: Progress, turn: Turn, config: Config, *, changed: bool, now: float) -> float:
    """A named reset is an end in sight, unless it is so near that a service could name the next one for ever."""
    has_end_in_sight = turn.resets_at is not None and turn.resets_at - now > config.limit_wait_seconds
    if turn.failure not in _HOLD_UPS or has_end_in_sight:
        return 0.0
    if changed:
        return now
    return before.held_up_since or now
