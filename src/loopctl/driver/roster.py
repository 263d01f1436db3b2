"""Choose which of a loop's agents takes the next turn: its own, a fallback, or the reviewer."""

import shutil
import time
from typing import NamedTuple

from loopctl.agents.base import Agent, Turn
from loopctl.agents.custom import CustomAgent
from loopctl.agents.failure import Failure
from loopctl.agents.registry import AGENT_NAMES, agent_named
from loopctl.agents.shared_limits import Rest, SharedLimits, rest_for_usage
from loopctl.driver.events import AgentDropped
from loopctl.driver.launch_context import arguments_for
from loopctl.driver.run import Run
from loopctl.driver.turn_facts import Decision
from loopctl.loops.model import ITERATION, Step
from loopctl.loops.record.holder import LoopctlHolder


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


def agents_for(run: Run, step: Step) -> list[Agent]:
    """List those that may take the step, in the order in which the user wants them."""
    first, *others = (agent_called(run, name) for name in _names_for(run, step))
    if not others:
        return [first]
    unusable = run.record.progress.unusable_agents
    usable = [agent for agent in (first, *others) if agent.name not in unusable and shutil.which(agent.program)]
    return usable or [first]


def is_stand_in(run: Run, step: Step) -> bool:
    return run.record.agent_at_work in _names_for(run, step)[1:]


def other_agents(run: Run, step: Step) -> list[Choice]:
    """List those that could take the step from the agent at work."""
    if len(_names_for(run, step)) == 1:
        return []
    others = [agent for agent in agents_for(run, step) if agent.name != run.record.agent_at_work]
    usable = [agent for agent in others if agent.name not in run.record.progress.unusable_agents]
    return [Choice(agent, _rest_of(run, agent, has_others=True)) for agent in usable]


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
    if not (turn.usage_windows or decision.rests_agent or decision.drops_agent):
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


def _names_for(run: Run, step: Step) -> list[str]:
    record = run.record
    if record.plugin_drives or not isinstance(record.holder, LoopctlHolder):
        return [record.grants.agent]
    # A later release may have stored the name of an agent that this one doesn't know.
    stand_ins = [name for name in fallback_names(run) if name in AGENT_NAMES]
    names = [record.grants.agent, *stand_ins]
    if step.is_review and record.grants.reviewer in AGENT_NAMES:
        # The agent that wrote the code reviews it last of all, and only for a user who allows stand-ins.
        names = [record.grants.reviewer, *stand_ins, *([record.grants.agent] if stand_ins else [])]
    return list(dict.fromkeys(names))


def _rest_of(run: Run, agent: Agent, *, has_others: bool) -> Rest | None:
    limits = limits_of(run, agent)
    rests = (limits.rest(), rest_for_usage(limits.usage_windows(), run.record.grants.max_usage))
    binding = [rest for rest in rests if rest and (has_others or not rest.is_outage)]
    return max(binding, default=None)
