"""The agents that loopctl knows, in order of preference."""

from loopctl.agents.base import Agent
from loopctl.agents.claude.launch import Claude
from loopctl.agents.codex.launch import Codex
from loopctl.agents.gemini.launch import Gemini

AGENTS: dict[str, Agent] = {agent.name: agent for agent in (Claude(), Codex(), Gemini())}
