"""Decide what a loop remembers of the flags that `start` or `resume` was given."""

import shlex

from loopctl.agents.base import Agent
from loopctl.agents.custom import CustomAgent
from loopctl.driver.options import Options
from loopctl.loops.record.parts import Grants


def grants_after(remembered: Grants, options: Options, agent: Agent, search_path: str) -> Grants:
    grants = remembered
    if options.may_push:
        grants = grants._replace(may_push=True)
    if options.verify is not None:
        grants = grants._replace(verify=options.verify)
        if not options.starting:
            # The flag replaces all of a plan's verify commands.
            grants = grants._replace(step_verify={}, task_verify={})
    if options.setup is not None:
        grants = grants._replace(setup=options.setup)
    if options.fallback is not None:
        grants = grants._replace(fallback=options.fallback)
    if options.max_usage is not None:
        grants = grants._replace(max_usage=options.max_usage)
    if options.reviews is not None:
        grants = grants._replace(reviews=options.reviews, reviewer=options.reviewer)
    if not options.unattended:
        grants = grants._replace(search_path=search_path)
    # An agent that was neither asked for nor launched is only a guess.
    asked_for_agent = bool(options.agent or options.agent_command) or options.arguments is not None
    if asked_for_agent or options.launches_agent:
        grants = _with_agent(grants, agent, options.arguments)
    return grants


def _with_agent(grants: Grants, agent: Agent, arguments: list[str] | None) -> Grants:
    command = shlex.join(agent.words) if isinstance(agent, CustomAgent) else ""
    if (agent.name, command) != (grants.agent, grants.agent_command):
        grants = grants._replace(agent=agent.name, agent_command=command, agent_arguments=())
    if arguments is not None:
        grants = grants._replace(agent_arguments=tuple(arguments))
    return grants
