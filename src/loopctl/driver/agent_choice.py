"""Which agent runs a loop, and what it is told about its surroundings."""

import os
import shlex
import shutil

from loopctl.agents.base import Agent, Launch
from loopctl.agents.custom import CustomAgent
from loopctl.agents.registry import AGENT_NAMES, agent_named
from loopctl.config import Config
from loopctl.driver import budget
from loopctl.driver.options import Options
from loopctl.driver.run import Run
from loopctl.errors import LoopctlError, UsageError
from loopctl.loops.record import Record, loop_folder

_OTHER_WAYS = "or choose another with `--agent NAME` or `--agent-cmd CMD`. `--no-launch` needs none."


class NoAgentError(LoopctlError):
    kind = "no_agent"


def choose_agent(config: Config, options: Options, record: Record | None = None) -> Agent:
    """The one asked for, else the loop's last, the configured one, or the first on PATH."""
    record = record or Record("")
    if command := options.agent_command or ("" if options.agent else record.agent_command):
        return CustomAgent(pinned_command(command))
    name = options.agent or record.agent or config.agent
    if not name:
        name = next((name for name in AGENT_NAMES if shutil.which(agent_named(name).program)), AGENT_NAMES[0])
    if name not in AGENT_NAMES:
        raise UsageError(
            f"`{name}` is no agent that loopctl knows", f"Use {', '.join(AGENT_NAMES)}, or `--agent-cmd CMD`."
        )
    return agent_named(name)


def require_program(agent: Agent) -> None:
    if not shutil.which(agent.program):
        where = "is not an executable file" if os.sep in agent.program else "is not on PATH"
        raise NoAgentError(f"The agent program `{agent.program}` {where}", f"Install it, {_OTHER_WAYS}")


def remember_agent(record: Record, agent: Agent, options: Options) -> None:
    command = shlex.join(agent.words) if isinstance(agent, CustomAgent) else ""
    if (agent.name, command) != (record.agent, record.agent_command):
        record.agent, record.agent_command, record.agent_arguments, record.conversation = agent.name, command, [], ""
    if options.arguments is not None:
        record.agent_arguments = list(options.arguments)


def launch_for(run: Run, agent: Agent, *extra_arguments: str) -> Launch:
    record, repo = run.record, run.repo
    admin = repo.linked_worktrees().get(run.worktree)
    return Launch(
        worktree=run.worktree,
        outbox=record.outbox,
        scratch=loop_folder(repo, record.key, "launch"),
        git_dirs=(repo.common_dir, *([admin] if admin else [])),
        conversation=record.conversation,
        may_push=record.allows_push(run.active_loop()),
        max_cost=budget.left(record, "cost"),
        arguments=(*run.config.agent_arguments(agent.name), *record.agent_arguments, *extra_arguments),
    )


def pinned_command(command: str) -> str:
    """It runs in the worktree, and perhaps later from cron, so a relative program is made absolute."""
    program, *arguments = CustomAgent(command).words
    return shlex.join([os.path.abspath(program) if os.sep in program else program, *arguments])
