"""Decide what follows a turn. These functions are pure, and every mode reaches them through finish_turn.py."""

from dataclasses import dataclass
from enum import Enum, auto

from loopctl.agents.failure import Failure
from loopctl.config import Config
from loopctl.loops.model import Step, Stop
from loopctl.loops.record.parts import Progress

_MAX_BACKOFF_SECONDS = 300.0
_MAX_DOUBLINGS = 20
_CLOCK_SKEW_SECONDS = 60
_DETAIL_CHARACTERS = 300


class Action(Enum):
    COMPLETE = auto()
    AGAIN = auto()
    """The turn counts against the step."""
    RETRY = auto()
    """The turn was cut off through no fault of the step, and does not count."""
    WAIT_FOR_PERSON = auto()
    STOP = auto()


@dataclass(frozen=True)
class Facts:
    """What is known of a turn. The counts are those of `Progress`, with this turn included."""

    promised: bool = False
    blocked: str = ""
    objection: str = ""
    """Why a promise does not count: a failed verify command or a missing document."""
    cannot_verify: str = ""
    """Why a verify command can't be run at all, which further turns would not change."""
    failure: Failure | None = None
    detail: str = ""
    seconds_to_reset: float | None = None
    step_turns: int = 1
    idle_turns: int = 0
    cut_offs: int = 0
    idle_cut_offs: int = 0
    person_present: bool = False


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str = ""
    stop: Stop | None = None
    delay: float = 0.0
    fresh_conversation: bool = False


def decide(step: Step, facts: Facts, config: Config) -> Decision:
    if _is_cut_off(facts.failure):
        return _after_cut_off(facts, config)
    if facts.failure:
        return _after_miss(step, facts, config, _describe_failure(facts))
    if facts.blocked:
        return Decision(Action.STOP, facts.blocked, Stop.BLOCKED)
    if facts.cannot_verify:
        return Decision(Action.STOP, facts.cannot_verify, Stop.ERROR)
    if facts.objection:
        return _after_miss(step, facts, config, facts.objection.partition("\n")[0])
    if facts.promised:
        return Decision(Action.COMPLETE)
    if step.asks_person and facts.person_present:
        return Decision(Action.WAIT_FOR_PERSON, "the agent has questions for you")
    return _after_miss(step, facts, config, "the agent has not said that it is done")


def count_cut_offs(before: Progress, failure: Failure | None, *, changed: bool) -> tuple[int, int]:
    """Return `cut_offs` and `idle_cut_offs` with this turn included."""
    if not _is_cut_off(failure):
        return 0, 0
    if failure is Failure.USAGE_LIMIT:
        return before.cut_offs, before.idle_cut_offs  # A limit is waited out, however often it comes.
    if changed:
        return before.cut_offs + 1, 1
    return before.cut_offs + 1, before.idle_cut_offs + 1


def feedback_after(facts: Facts, decision: Decision) -> str:
    """Return what the next prompt says about a turn that did not complete its step."""
    if facts.failure:
        return decision.reason
    if facts.blocked:
        return f"You said you were blocked: {facts.blocked}"
    if facts.cannot_verify:
        return "A verify command could not be run, and the person was told. If the step is complete, promise again."
    return facts.objection


def _is_cut_off(failure: Failure | None) -> bool:
    return failure not in (None, Failure.FAILED_TURN)


def _after_miss(step: Step, facts: Facts, config: Config, reason: str) -> Decision:
    if step.turns_left is not None and step.turns_left <= 1:
        return Decision(Action.STOP, f'out of turns on "{step.title}" ({reason})', Stop.FAILED)
    if step.turns_left is None and _has_reached(facts.step_turns, config.turns_per_step):
        summary = f'{facts.step_turns} turns did not complete "{step.title}"'
        return Decision(Action.STOP, f"{summary} ({reason})", Stop.FAILED)
    if _has_reached(facts.idle_turns, config.idle_turns):
        return Decision(Action.STOP, f"stalled: {facts.idle_turns} turns changed nothing ({reason})", Stop.STALLED)
    return Decision(Action.AGAIN, reason)


def _after_cut_off(facts: Facts, config: Config) -> Decision:
    reason = _describe_failure(facts)
    if facts.failure in (Failure.ACCOUNT, Failure.REFUSED):
        return Decision(Action.STOP, reason, Stop.ERROR)
    if facts.failure is Failure.USAGE_LIMIT:
        return Decision(Action.RETRY, reason, delay=_wait_for_reset(facts.seconds_to_reset, config))
    if facts.idle_cut_offs > config.error_retries or _has_reached(facts.cut_offs, config.turns_per_step):
        return Decision(Action.STOP, f"gave up after {facts.cut_offs} tries: {reason}", Stop.ERROR)
    if facts.failure in (Failure.CONTEXT, Failure.LOST_CONVERSATION):
        return Decision(Action.RETRY, reason, fresh_conversation=True)
    # The conversation itself may be what makes the agent crash.
    crashed_again = facts.failure is Failure.CRASH and facts.cut_offs > 1
    return Decision(Action.RETRY, reason, delay=_backoff(facts.cut_offs, config), fresh_conversation=crashed_again)


def _has_reached(count: int, limit: int) -> bool:
    """A limit of 0 is none."""
    return limit > 0 and count >= limit


def _wait_for_reset(seconds_to_reset: float | None, config: Config) -> float:
    margin = max(config.backoff_seconds, 1)
    # A reset time that is long past is wrong, and would have us ask again without pause.
    if seconds_to_reset is None or seconds_to_reset < -_CLOCK_SKEW_SECONDS:
        return config.limit_wait_seconds + margin
    return max(seconds_to_reset, 0) + margin


def _backoff(cut_offs: int, config: Config) -> float:
    doublings = min(max(cut_offs - 1, 0), _MAX_DOUBLINGS)
    return min(config.backoff_seconds * 2.0**doublings, _MAX_BACKOFF_SECONDS)


def _describe_failure(facts: Facts) -> str:
    detail = " ".join(facts.detail.split())[:_DETAIL_CHARACTERS]
    return f"{facts.failure}: {detail}" if detail else str(facts.failure)
