"""Decide what follows a turn. These functions are pure, and every mode reaches them through finish_turn.py."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from loopctl.agents.failure import Failure
from loopctl.config import Config
from loopctl.driver.streaks import FAILED_TURNS_IN_A_CONVERSATION, is_cut_off
from loopctl.loops.model import Step, Stop
from loopctl.system.printable import time_text

_MAX_BACKOFF_SECONDS = 300.0
_MAX_DOUBLINGS = 20
_CLOCK_SKEW_SECONDS = 60
_THROTTLE_SECONDS = 4
_DETAIL_CHARACTERS = 300
_NEED_FRESH_CONVERSATION = (Failure.CONTEXT, Failure.LOST_CONVERSATION, Failure.BAD_CONVERSATION)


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
    failed_turns: int = 0
    seconds_held_up: float = 0.0
    earlier_feedback: str = ""
    """Why the turn before this one did not complete the step."""
    person_present: bool = False
    unattended: bool = False
    """`resume --all` runs the loop, and can be expected to try again."""
    lacks_login: bool = False
    """The loop's own agent found none, in this turn or before a stand-in took over."""
    is_stand_in: bool = False
    has_other_agent: bool = False
    """Another agent may take the step, now or after a wait."""
    other_agent_is_ready: bool = False


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str = ""
    stop: Stop | None = None
    delay: float = 0.0
    fresh_conversation: bool = False
    rests_agent: bool = False
    """The delay holds for this agent in every loop, and another agent may go on meanwhile."""
    drops_agent: bool = False


def decide(step: Step, facts: Facts, config: Config) -> Decision:
    decision = _decide_for_agent(step, facts, config)
    gave_up = decision.stop in (Stop.ERROR, Stop.FAILED, Stop.STALLED) and not facts.cannot_verify
    if gave_up and facts.is_stand_in and facts.has_other_agent:
        # Without the stand-in the loop would have waited for its own agent, so it must not end the loop now.
        return Decision(Action.RETRY, decision.reason, drops_agent=True)
    if gave_up and facts.lacks_login and facts.unattended:
        return replace(decision, stop=Stop.INTERRUPTED)
    return decision


def _decide_for_agent(step: Step, facts: Facts, config: Config) -> Decision:
    if is_cut_off(facts.failure):
        return _after_cut_off(facts, config)
    if facts.failure:
        return _after_failed_turn(step, facts, config)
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


def feedback_after(facts: Facts, decision: Decision) -> str:
    """Return what the next prompt says about a turn that did not complete its step."""
    if facts.failure:
        return decision.reason
    if facts.blocked:
        return f"You said you were blocked: {facts.blocked}"
    if facts.cannot_verify:
        return "A verify command could not be run, and the person was told. If the step is complete, promise again."
    return facts.objection


def _after_miss(step: Step, facts: Facts, config: Config, reason: str) -> Decision:
    if step.turns_left is not None and step.turns_left <= 1:
        return Decision(Action.STOP, f'out of turns on "{step.title}" ({reason})', Stop.FAILED)
    if step.turns_left is None and _has_reached(facts.step_turns, config.turns_per_step):
        summary = f'{facts.step_turns} turns did not complete "{step.title}"'
        return Decision(Action.STOP, f"{summary} ({reason})", Stop.FAILED)
    if _has_reached(facts.idle_turns, config.idle_turns):
        return Decision(Action.STOP, f"stalled: {facts.idle_turns} turns changed nothing ({reason})", Stop.STALLED)
    return Decision(Action.AGAIN, reason)


def _after_failed_turn(step: Step, facts: Facts, config: Config) -> Decision:
    """Find out whether an error that we don't know lies in the conversation, and stop if it doesn't."""
    reason = _describe_failure(facts)
    if _was_refused_afresh(facts) and _without_ids(reason) == _without_ids(facts.earlier_feedback):
        return _give_up_on_refusal(reason)
    decision = _after_miss(step, facts, config, reason)
    if not facts.failed_turns:
        return decision
    if decision.stop:
        return replace(decision, fresh_conversation=True)
    is_suspect = facts.failed_turns >= FAILED_TURNS_IN_A_CONVERSATION
    return replace(decision, delay=_backoff(facts.failed_turns, config), fresh_conversation=is_suspect)


def _after_cut_off(facts: Facts, config: Config) -> Decision:
    reason = _describe_failure(facts)
    if facts.failure in (Failure.ACCOUNT, Failure.NO_LOGIN, Failure.REFUSED):
        return _without_agent(facts, reason)
    if facts.failure is Failure.BAD_CONVERSATION and _was_refused_afresh(facts):
        return _give_up_on_refusal(reason)
    if facts.failure is Failure.MAX_USAGE:
        return Decision(Action.RETRY, facts.detail)
    if _is_brief_throttle(facts):
        return Decision(Action.RETRY, reason, delay=_wait_for_reset(facts.seconds_to_reset, config))
    if facts.failure is Failure.USAGE_LIMIT or _is_outage(facts, config):
        return _rest(facts, config, reason)
    if facts.failure is Failure.BUSY:
        return _held_up_too_long(facts, config, reason) or Decision(Action.RETRY, reason, delay=_pause(facts, config))
    return _retry(facts, config, reason)


def _retry(facts: Facts, config: Config, reason: str) -> Decision:
    if _is_out_of_retries(facts, config):
        is_suspect = facts.failure in _NEED_FRESH_CONVERSATION
        summary = f"gave up after {facts.cut_offs} tries: {reason}"
        return Decision(Action.STOP, summary, Stop.ERROR, fresh_conversation=is_suspect)
    if facts.failure in _NEED_FRESH_CONVERSATION:
        return Decision(Action.RETRY, reason, fresh_conversation=True)
    # The conversation itself may be what makes the agent crash.
    crashed_again = facts.failure is Failure.CRASH and facts.cut_offs > 1
    return Decision(Action.RETRY, reason, delay=_backoff(facts.cut_offs, config), fresh_conversation=crashed_again)


def _was_refused_afresh(facts: Facts) -> bool:
    return facts.failed_turns > FAILED_TURNS_IN_A_CONVERSATION


def _give_up_on_refusal(reason: str) -> Decision:
    return Decision(Action.STOP, f"refused in a fresh conversation too: {reason}", Stop.ERROR, fresh_conversation=True)


def _without_agent(facts: Facts, reason: str) -> Decision:
    """Answer a failure that no wait mends. A refusal to start is mostly a bad flag, which the user must see."""
    if facts.has_other_agent and facts.failure is not Failure.REFUSED:
        return Decision(Action.RETRY, reason, drops_agent=True)
    return Decision(Action.STOP, reason, Stop.ERROR)


def _is_brief_throttle(facts: Facts) -> bool:
    """Tell a limit that is over sooner than another agent could start, and so is not worth losing a conversation."""
    if facts.failure is not Failure.USAGE_LIMIT or facts.seconds_to_reset is None or facts.seconds_held_up:
        return False
    return facts.other_agent_is_ready and abs(facts.seconds_to_reset) < _THROTTLE_SECONDS


def _is_outage(facts: Facts, config: Config) -> bool:
    """Tell whether to turn from a failing service to another agent. One failure may be a blip."""
    if facts.failure not in (Failure.SERVER, Failure.BUSY) or not facts.has_other_agent:
        return False
    failed_before = facts.seconds_held_up > 0
    return (failed_before and facts.other_agent_is_ready) or _is_out_of_retries(facts, config)


def _is_out_of_retries(facts: Facts, config: Config) -> bool:
    return facts.idle_cut_offs > config.error_retries or _has_reached(facts.cut_offs, config.turns_per_step)


def _rest(facts: Facts, config: Config, reason: str) -> Decision:
    ending = None if facts.other_agent_is_ready else _held_up_too_long(facts, config, reason)
    # A service that names a near reset time after time is asked less and less often.
    delay = max(_wait_for_reset(facts.seconds_to_reset, config), min(facts.seconds_held_up, config.limit_wait_seconds))
    return ending or Decision(Action.RETRY, reason, delay=delay, rests_agent=True)


def _held_up_too_long(facts: Facts, config: Config, reason: str) -> Decision | None:
    if not _has_reached(facts.seconds_held_up, config.max_wait_seconds):
        return None
    return Decision(Action.STOP, f"no end in sight after {time_text(facts.seconds_held_up)}: {reason}", Stop.LIMITED)


def _pause(facts: Facts, config: Config) -> float:
    """Wait as long again as the service has been busy, which doubles each wait, or as long as it asks."""
    wanted = max(facts.seconds_held_up, facts.seconds_to_reset or 0, config.backoff_seconds, 1)
    return min(wanted, _MAX_BACKOFF_SECONDS)


def _without_ids(reason: str) -> list[str]:
    """A refusal often names its request, or a place in the conversation, which differ each time."""
    return [word for word in reason.split() if not any(character.isdigit() for character in word)]


def _has_reached(count: float, limit: float) -> bool:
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
