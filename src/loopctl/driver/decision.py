"""Given a step and a finished turn, what next? Pure, and shared by the headless runner and the stop hook."""

from dataclasses import dataclass
from enum import Enum, auto

from loopctl.agents.failure import Failure
from loopctl.config import Config
from loopctl.loops.model import Step, Stop

_MAX_BACKOFF_SECONDS = 300.0
_CLOCK_SKEW_SECONDS = 60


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
    promised: bool = False
    blocked: str = ""
    objection: str = ""
    """Why a promise does not count: a failed verify command or a missing document."""
    failure: Failure | None = None
    detail: str = ""
    seconds_to_reset: float | None = None
    step_turns: int = 1
    """This and the counts below include the present turn."""
    idle_turns: int = 0
    errors_in_a_row: int = 0
    """Cut-off turns since the last that changed anything."""
    cut_offs_in_a_row: int = 0
    person_present: bool = False


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str = ""
    stop: Stop | None = None
    delay: float = 0.0
    fresh_conversation: bool = False


def decide(step: Step, facts: Facts, config: Config) -> Decision:
    if facts.failure not in (None, Failure.FAILED_TURN):
        return _after_interruption(facts, config)
    if facts.failure is None:
        if facts.blocked:
            return Decision(Action.STOP, facts.blocked, Stop.BLOCKED)
        if facts.promised and not facts.objection:
            return Decision(Action.COMPLETE)
        if step.asks_person and facts.person_present and not facts.promised:
            return Decision(Action.WAIT_FOR_PERSON, "the agent has questions for you")
    reason = _describe(facts) if facts.failure else facts.objection.partition("\n")[0] or "no promise yet"
    if step.turns_left is not None and step.turns_left <= 1:
        return Decision(Action.STOP, f"out of turns on {step.name} ({reason})", Stop.FAILED)
    if step.turns_left is None and 0 < config.turns_per_step <= facts.step_turns:
        return Decision(Action.STOP, f"{facts.step_turns} turns did not complete {step.name} ({reason})", Stop.FAILED)
    if 0 < config.idle_turns <= facts.idle_turns:
        return Decision(Action.STOP, f"stalled: {facts.idle_turns} turns changed nothing ({reason})", Stop.STALLED)
    return Decision(Action.AGAIN, reason)


def _after_interruption(facts: Facts, config: Config) -> Decision:
    reason = _describe(facts)
    if facts.failure in (Failure.ACCOUNT, Failure.REFUSED):
        return Decision(Action.STOP, reason, Stop.ERROR)
    if facts.failure is Failure.USAGE_LIMIT:
        reset = facts.seconds_to_reset
        # A reset time that is long past is wrong, and would have us ask again without pause.
        wait = config.limit_wait_seconds if reset is None or reset < -_CLOCK_SKEW_SECONDS else max(reset, 0)
        return Decision(Action.RETRY, reason, delay=wait + max(config.backoff_seconds, 1))
    if facts.errors_in_a_row > config.error_retries or 0 < config.turns_per_step <= facts.cut_offs_in_a_row:
        return Decision(Action.STOP, f"gave up after {facts.cut_offs_in_a_row} tries: {reason}", Stop.ERROR)
    if facts.failure in (Failure.CONTEXT, Failure.LOST_CONVERSATION):
        return Decision(Action.RETRY, reason, fresh_conversation=True)
    doublings = min(max(facts.cut_offs_in_a_row - 1, 0), 20)
    return Decision(
        Action.RETRY,
        reason,
        delay=min(config.backoff_seconds * 2**doublings, _MAX_BACKOFF_SECONDS),
        # The conversation itself may be what makes the agent crash.
        fresh_conversation=facts.failure is Failure.CRASH and facts.cut_offs_in_a_row > 1,
    )


def _describe(facts: Facts) -> str:
    detail = " ".join(facts.detail.split())[:300]
    return f"{facts.failure}: {detail}" if detail else str(facts.failure)
