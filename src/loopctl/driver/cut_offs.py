"""Decide what follows a turn that a limit, an outage or a crash cut off. These functions are pure."""

from loopctl.agents.failure import Failure
from loopctl.config import Config
from loopctl.driver.streaks import FAILED_TURNS_IN_A_CONVERSATION
from loopctl.driver.turn_facts import Action, Decision, Facts
from loopctl.loops.model import Stop
from loopctl.system.printable import time_text

_MAX_BACKOFF_SECONDS = 300.0
_MAX_DOUBLINGS = 20
_CLOCK_SKEW_SECONDS = 60
_THROTTLE_SECONDS = 4
_DETAIL_CHARACTERS = 300
_NEED_FRESH_CONVERSATION = (Failure.CONTEXT, Failure.LOST_CONVERSATION, Failure.BAD_CONVERSATION)


def after_cut_off(facts: Facts, config: Config) -> Decision:
    reason = describe_failure(facts)
    if facts.failure in (Failure.ACCOUNT, Failure.NO_LOGIN, Failure.REFUSED):
        return _without_agent(facts, reason)
    if facts.failure is Failure.BAD_CONVERSATION and was_refused_afresh(facts):
        return give_up_on_refusal(reason)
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
    return Decision(Action.RETRY, reason, delay=backoff(facts.cut_offs, config), fresh_conversation=crashed_again)


def was_refused_afresh(facts: Facts) -> bool:
    return facts.failed_turns > FAILED_TURNS_IN_A_CONVERSATION


def give_up_on_refusal(reason: str) -> Decision:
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
    return facts.idle_cut_offs > config.error_retries or has_reached(facts.cut_offs, config.turns_per_step)


def _rest(facts: Facts, config: Config, reason: str) -> Decision:
    ending = None if facts.other_agent_is_ready else _held_up_too_long(facts, config, reason)
    # A service that names a near reset time after time is asked less and less often.
    delay = max(_wait_for_reset(facts.seconds_to_reset, config), min(facts.seconds_held_up, config.limit_wait_seconds))
    return ending or Decision(Action.RETRY, reason, delay=delay, rests_agent=True)


def _held_up_too_long(facts: Facts, config: Config, reason: str) -> Decision | None:
    if not has_reached(facts.seconds_held_up, config.max_wait_seconds):
        return None
    return Decision(Action.STOP, f"no end in sight after {time_text(facts.seconds_held_up)}: {reason}", Stop.LIMITED)


def _pause(facts: Facts, config: Config) -> float:
    """Wait as long again as the service has been busy, which doubles each wait, or as long as it asks."""
    wanted = max(facts.seconds_held_up, facts.seconds_to_reset or 0, config.backoff_seconds, 1)
    return min(wanted, _MAX_BACKOFF_SECONDS)


def has_reached(count: float, limit: float) -> bool:
    """A limit of 0 is none."""
    return limit > 0 and count >= limit


def _wait_for_reset(seconds_to_reset: float | None, config: Config) -> float:
    margin = max(config.backoff_seconds, 1)
    # A reset time that is long past is wrong, and would have us ask again without pause.
    if seconds_to_reset is None or seconds_to_reset < -_CLOCK_SKEW_SECONDS:
        return config.limit_wait_seconds + margin
    return max(seconds_to_reset, 0) + margin


def backoff(cut_offs: int, config: Config) -> float:
    doublings = min(max(cut_offs - 1, 0), _MAX_DOUBLINGS)
    return min(config.backoff_seconds * 2.0**doublings, _MAX_BACKOFF_SECONDS)


def describe_failure(facts: Facts) -> str:
    detail = " ".join(facts.detail.split())[:_DETAIL_CHARACTERS]
    return f"{facts.failure}: {detail}" if detail else str(facts.failure)
