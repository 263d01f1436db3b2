"""The agents that loopctl knows, in order of preference."""

import os

from loopctl.agents.base import Agent
from loopctl.agents.claude.launch import Claude
from loopctl.agents.codex.launch import Codex
from loopctl.agents.gemini.launch import Gemini

AGENTS: dict[str, Agent] = {agent.name: agent for agent in (Claude(), Codex(), Gemini())}
AGENT_NAMES = tuple(AGENTS)


def agent_named(name: str) -> Agent:
    return AGENTS[name]


def conversation_ids_in_environment() -> list[str]:
    """Return the ids that the agents above this process gave their conversations."""
    return [value for name in ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID") if (value := os.environ.get(name))]
