"""As an attempt begins, see which of the user's wishes about agents can hold, and drop doubtful limits."""

import shutil

from loopctl.agents.base import Agent
from loopctl.agents.conversation_registry import Conversation
from loopctl.agents.registry import AGENT_NAMES, agent_named
from loopctl.driver import events
from loopctl.driver.launch_context import bare_launch
from loopctl.driver.options import Options
from loopctl.driver.roster import agent_called, fallback_names, limits_of
from loopctl.driver.run import Run
from loopctl.errors import LoopctlError


def look_over_agents(run: Run, options: Options, conversation: Conversation | None) -> None:
    grants = run.record.grants
    if conversation:
        if grants.fallback or grants.reviews:
            run.emit(events.AgentCannotChange())
        if grants.max_usage:
            run.emit(events.UsageNotReported("the agent", "to a conversation's hooks"))
        return
    other_names = [name for name in dict.fromkeys((*fallback_names(run), grants.reviewer)) if name in AGENT_NAMES]
    others = [agent_named(name) for name in other_names if name != grants.agent]
    if others and run.record.plugin_drives:
        run.emit(events.AgentCannotChange())
        others = []
    for agent in (agent_called(run, grants.agent), *others):
        # A person who types `resume` wants a try now. Other runs believe a loop that is still running.
        limits_of(run, agent).forget(also_of_running_loops=options.is_typed_resume)
        _check(run, agent)
    for agent in others:
        _try_arguments(run, agent)


def _check(run: Run, agent: Agent) -> None:
    if not shutil.which(agent.program):
        run.emit(events.AgentCannotStart(agent.title, f"`{agent.program}` is not on PATH"))
    elif run.record.grants.max_usage and not agent.reports_usage_windows:
        run.emit(events.UsageNotReported(agent.title))
    elif run.record.grants.max_usage and run.record.conversation_drives:
        run.emit(events.RunsHeadlessForUsage(agent.title))
        with run.edit_record() as record:
            record.fall_back_to_headless()


def _try_arguments(run: Run, agent: Agent) -> None:
    """Build its command line now, while the user is there to read what is wrong with it."""
    try:
        agent.headless(bare_launch(run, agent))
    except LoopctlError as error:
        run.emit(events.AgentCannotStart(agent.title, error.message))
