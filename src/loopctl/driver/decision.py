"""Decide what follows a turn. These functions are pure, and every mode reaches them through finish_turn.py."""

from dataclasses import replace

from loopctl.config import Config
from loopctl.driver.cut_offs import (
    after_cut_off,
    backoff,
    describe_failure,
    give_up_on_refusal,
    has_reached,
    was_refused_afresh,
)
from loopctl.driver.streaks import FAILED_TURNS_IN_A_CONVERSATION, is_cut_off
from loopctl.driver.turn_facts import Action, Decision, Facts
from loopctl.loops.model import Step, Stop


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
        return after_cut_off(facts, config)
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
    if step.turns_left is None and has_reached(facts.step_turns, config.turns_per_step):
        summary = f'{facts.step_turns} turns did not complete "{step.title}"'
        return Decision(Action.STOP, f"{summary} ({reason})", Stop.FAILED)
    if has_reached(facts.idle_turns, config.idle_turns):
        return Decision(Action.STOP, f"stalled: {facts.idle_turns} turns changed nothing ({reason})", Stop.STALLED)
    return Decision(Action.AGAIN, reason)


def _after_failed_turn(step: Step, facts: Facts, config: Config) -> Decision:
    """Find out whether an error that we don't know lies in the conversation, and stop if it doesn't."""
    reason = describe_failure(facts)
    if was_refused_afresh(facts) and _without_ids(reason) == _without_ids(facts.earlier_feedback):
        return give_up_on_refusal(reason)
    decision = _after_miss(step, facts, config, reason)
    if not facts.failed_turns:
        return decision
    if decision.stop:
        return replace(decision, fresh_conversation=True)
    is_suspect = facts.failed_turns >= FAILED_TURNS_IN_A_CONVERSATION
    return replace(decision, delay=backoff(facts.failed_turns, config), fresh_conversation=is_suspect)


def _without_ids(reason: str) -> list[str]:
    """A refusal often names its request, or a place in the conversation, which differ each time."""
    return [word for word in reason.split() if not any(character.isdigit() for character in word)]
