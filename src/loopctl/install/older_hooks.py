"""Recognise hooks that were installed before loopctl saved ahead of prompts and commands. They still work."""

from loopctl.agents.base import Agent
from loopctl.errors import LoopctlError
from loopctl.install.agent_hooks import installed_agents, read_settings, settings_file
from loopctl.install.hooks_in_settings import Entries
from loopctl.repository import Repository

ADDED_EVENTS = ("prompt", "command", "failure")


def is_older_install(agent: Agent, present: Entries) -> bool:
    """Tell whether the agent has hooks of ours, but none of those that were added."""
    added = [name for event, name in agent.hook_events.items() if event in ADDED_EVENTS]
    return bool(present and added) and not any(name in present for name in added)


def agents_with_older_hooks(repo: Repository) -> list[Agent]:
    """This only reads files, since `status` asks. One that can't be read is left for `doctor` to report."""
    try:
        agents = installed_agents(repo)
    except (LoopctlError, OSError):
        return []
    return [agent for agent in agents if is_older_install(agent, _installed_hooks(repo, agent))]


def _installed_hooks(repo: Repository, agent: Agent) -> Entries:
    try:
        return read_settings(settings_file(repo, agent), agent).our_hooks()
    except (LoopctlError, OSError):
        return {}
