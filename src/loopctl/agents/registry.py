"""The agents that loopctl knows, in order of preference."""

from loopctl.agents.claude import Claude
from loopctl.agents.codex import Codex
from loopctl.agents.gemini import Gemini
from loopctl.agents.model import Agent

AGENTS: dict[str, Agent] = {agent.name: agent for agent in (Claude(), Codex(), Gemini())}
