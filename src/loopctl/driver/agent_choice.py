"""Choose the agent that runs a loop."""

import os
import shlex
import shutil

from loopctl.agents.base import Agent
from loopctl.agents.custom import CustomAgent
from loopctl.agents.registry import AGENT_NAMES, agent_named
from loopctl.config import Config
from loopctl.driver.options import Options
from loopctl.errors import LoopctlError, UsageError
from loopctl.loops.record.parts import Grants


class NoAgentError(LoopctlError):
    kind = "no_agent"


def choose_agent(config: Config, options: Options, remembered: Grants = Grants()) -> Agent:
    """Return the agent that was asked for, else the loop's last, the configured one, or the first on PATH."""
    if options.agent_command:
        return CustomAgent(with_absolute_program(options.agent_command))
    if remembered.agent_command and not options.agent:
        return CustomAgent(with_absolute_program(remembered.agent_command))
    name = options.agent or remembered.agent or config.agent or _first_on_path()
    if name not in AGENT_NAMES:
        known = ", ".join(AGENT_NAMES)
        raise UsageError(f"`{name}` is no agent that loopctl knows", f"Use {known}, or `--agent-cmd CMD`.")
    return agent_named(name)


def require_program(agent: Agent) -> None:
    if shutil.which(agent.program):
        return
    problem = "is not an executable file" if os.sep in agent.program else "is not on PATH"
    raise NoAgentError(
        f"The agent program `{agent.program}` {problem}",
        "Install it, or choose another with `--agent NAME` or `--agent-cmd CMD`. `--no-launch` needs none.",
    )


def require_named_programs(options: Options) -> None:
    """Refuse a fallback or a reviewer that isn't installed now, and not in the night when it is needed."""
    named = {"--fallback": options.fallback or (), "--review": (options.reviewer,) if options.reviewer else ()}
    for flag, names in named.items():
        for program in (agent_named(name).program for name in names):
            if not shutil.which(program):
                raise NoAgentError(
                    f"The agent program `{program}` is not on PATH", f"Install it, or give {flag} another agent."
                )


def with_absolute_program(command: str) -> str:
    """Make a relative program absolute, since the command runs in the worktree, and perhaps later from cron."""
    program, *arguments = CustomAgent(command).words
    if os.sep in program:
        program = os.path.abspath(program)
    return shlex.join([program, *arguments])


def _first_on_path() -> str:
    for name in AGENT_NAMES:
        if shutil.which(agent_named(name).program):
            return name
    return AGENT_NAMES[0]
