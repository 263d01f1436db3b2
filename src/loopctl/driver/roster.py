"""Choose which of a loop's agents takes the next turn: its own, a fallback, or the reviewer."""

import shutil
import time
from typing import NamedTuple

from loopctl.agents.base import Agent, Turn
from loopctl.agents.custom import CustomAgent
from loopctl.agents.failure import Failure
from loopctl.agents.registry import AGENT_NAMES, agent_named
from loopctl.agents.shared_limits import Rest, SharedLimits, rest_for_usage
from loopctl.driver.decision import Decision
from loopctl.driver.events import AgentDropped
from loopctl.driver.launch_context import arguments_for
from loopctl.driver.run import Run
from loopctl.loops.model import ITERATION, Step


class Choice(NamedTuple):
    agent: Agent
    rest: Rest | None = None
    """Where all of them rest, the agent is the one that is free first."""


def agent_called(run: Run, name: str) -> Agent:
    return CustomAgent(run.record.grants.agent_command) if name == CustomAgent.name else agent_named(name)


def fallback_names(run: Run) -> tuple[str, ...]:
    given = run.record.grants.fallback
    return run.config.fallback if given is None else given


def limits_of(run: Run, agent: Agent) -> SharedLimits:
    return SharedLimits(run.repo, agent.name, arguments_for(run, agent.name))


def first_choice_name(run: Run, step: Step) -> str:
    grants = run.record.grants
    if step.is_review and grants.reviewer in AGENT_NAMES and not run.record.plugin_drives:
        return grants.reviewer
    return grants.agent


def agents_for(run: Run, step: Step) -> list[Agent]:
    """List those that may take the step, in the order in which the user wants them."""
    first = agent_called(run, first_choice_name(run, step))
    if run.record.plugin_drives:
        return [first]
    stand_ins = [agent_named(name) for name in fallback_names(run) if name != first.name and name in AGENT_NAMES]
    agents = [first, *(agent for agent in stand_ins if shutil.which(agent.program))]
    usable = [agent for agent in agents if agent.name not in run.record.progress.unusable_agents]
    return usable or [first]


def other_agents(run: Run, step: Step) -> list[Choice]:
    others = [agent for agent in agents_for(run, step) if agent.name != run.record.agent_at_work]
    return [Choice(agent, _rest_of(run, agent, has_others=True)) for agent in others]


def choose(run: Run, step: Step, step_under_way: str) -> Choice:
    """A step that is under way stays with its agent, which knows the work, even once an earlier one is free again."""
    agents = agents_for(run, step)
    choices = [Choice(agent, _rest_of(run, agent, has_others=len(agents) > 1)) for agent in agents]
    # Each iteration counts as a step of its own, or a loop that only repeats would never return to its agent.
    if step.key == step_under_way and step.name != ITERATION:
        choices.sort(key=lambda choice: choice.agent.name != run.record.agent_at_work)
    return min(choices, key=lambda choice: choice.rest.until if choice.rest else 0)


def agent_at_work(run: Run) -> Agent:
    return agent_called(run, run.record.agent_at_work)


def assign_turn(run: Run, step: Step, step_under_way: str) -> str:
    """Record who takes the turn. Return that agent's title, or nothing in a loop that has only the one."""
    agent = choose(run, step, step_under_way).agent
    with run.edit_record() as record:
        record.give_turns_to(agent.name)
        if step.is_review and step.key != step_under_way:
            record.forget_conversation()
    has_several = fallback_names(run) or record.grants.reviewer
    return agent.title if has_several else ""


def note_what_turn_showed(run: Run, turn: Turn, decision: Decision) -> None:
    """Pass on to other loops, and to the choice of the next agent, what the turn showed of its own."""
    if not turn.failure and not turn.usage_windows:
        return
    agent = agent_at_work(run)
    limits = limits_of(run, agent)
    if turn.usage_windows:
        limits.note_usage(turn.usage_windows)
    if decision.rests_agent:
        is_outage = turn.failure is not Failure.USAGE_LIMIT
        limits.note_rest(Rest(time.time() + decision.delay, decision.reason, is_outage))
    if decision.drops_agent:
        with run.edit_record() as record:
            record.do_without_agent()
        run.emit(AgentDropped(agent.title, decision.reason))


def _rest_of(run: Run, agent: Agent, *, has_others: bool) -> Rest | None:
    limits = limits_of(run, agent)
    rests = (limits.rest(), rest_for_usage(limits.usage_windows(), run.record.grants.max_usage))
    binding = [rest for rest in rests if rest and (has_others or not rest.is_outage)]
    return max(binding, default=None)
