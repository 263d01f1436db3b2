"""List the agents that loopctl knows, and load their modules on demand.

Every hook run imports this module, so it imports no agent until one is asked for.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False  # Importing typing would slow every hook.
if TYPE_CHECKING:
    from loopctl.agents.base import Agent
    from loopctl.agents.hook_protocol import HookProtocol

AGENT_NAMES = ("claude", "codex", "gemini", "copilot", "opencode")
"""Each is a package beside this file, with `launch.AGENT` and `hooks.HOOKS`. Earlier ones are preferred."""


def agent_named(name: str) -> Agent:
    """Load all of an agent, which is too slow for most hooks. Raises KeyError for a name that isn't listed."""
    if name not in AGENT_NAMES:
        raise KeyError(name)
    agent: Agent = __import__(f"loopctl.agents.{name}.launch", fromlist=["AGENT"]).AGENT
    return agent


def all_agents() -> list[Agent]:
    return [agent_named(name) for name in AGENT_NAMES]


def hooks_of(name: str) -> HookProtocol:
    """Load only the light part of an agent.

    A name that isn't listed gets the plain protocol, so that hooks which a later release installed still save.
    """
    if name not in AGENT_NAMES:
        from loopctl.agents.hook_protocol import HookProtocol

        return HookProtocol()
    hooks: HookProtocol = __import__(f"loopctl.agents.{name}.hooks", fromlist=["HOOKS"]).HOOKS
    return hooks


def conversation_ids_in_environment() -> list[str]:
    """Return the ids that the agents above this process gave their conversations."""
    variables = [hooks_of(name).conversation_variable for name in AGENT_NAMES]
    return [os.environ[variable] for variable in variables if os.environ.get(variable)]
