"""Tell an agent's adapter about the loop that it is launched for: its folders, its permissions and its limit."""

from dataclasses import replace

from loopctl.agents.base import Agent, Launch
from loopctl.driver import budget
from loopctl.driver.events import AgentStartsAtTop
from loopctl.driver.run import Run
from loopctl.loops.record.store import loop_folder


def launch_for(run: Run, agent: Agent, *extra_arguments: str) -> Launch:
    """Return the launch for a turn at one of the loop's steps."""
    launch = bare_launch(run, agent)
    loop = run.active_loop()
    return replace(
        launch,
        conversation=run.record.local.conversation,
        may_push=run.record.allows_push(loop) and not loop.step().is_review,
        max_cost=budget.left(run.record, "cost"),
        arguments=(*launch.arguments, *extra_arguments),
    )


def bare_launch(run: Run, agent: Agent) -> Launch:
    """Return the launch of a new conversation that may push nothing."""
    record = run.record
    git_dirs = [run.repo.common_dir]
    if admin_folder := run.repo.linked_worktrees().get(run.worktree):
        git_dirs.append(admin_folder)
    grants = record.grants
    return Launch(
        worktree=run.worktree,
        outbox=record.local.outbox,
        scratch=loop_folder(run.repo, record.key, "launch"),
        git_dirs=tuple(git_dirs),
        arguments=arguments_for(run, agent.name),
        folder=_start_folder(run, agent),
        verify_commands=grants.all_verify_commands,
    )


def arguments_for(run: Run, agent_name: str) -> tuple[str, ...]:
    """What was typed after `--` is for the loop's own agent. To another it could mean nothing, or allow more."""
    grants = run.record.grants
    typed = grants.agent_arguments if agent_name == grants.agent else ()
    return (*run.config.agent_arguments(agent_name), *typed)


def _start_folder(run: Run, agent: Agent) -> str:
    """Return the loop's folder, unless something is found only from the top. The prompt names the folder anyway."""
    if not run.folder or run.record.plugin_drives:
        return ""
    if settings := agent.settings_missed_in(run.worktree, run.folder):
        run.emit_once(AgentStartsAtTop(agent.title, settings, run.folder))
        return ""
    return run.folder
