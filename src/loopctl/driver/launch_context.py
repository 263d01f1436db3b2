"""Tell an agent's adapter about the loop that it is launched for: its folders, its permissions and its limit."""

from loopctl.agents.base import Agent, Launch
from loopctl.driver import budget
from loopctl.driver.run import Run
from loopctl.loops.record.store import loop_folder


def launch_for(run: Run, agent: Agent, *extra_arguments: str) -> Launch:
    record = run.record
    git_dirs = [run.repo.common_dir]
    if admin_folder := run.repo.linked_worktrees().get(run.worktree):
        git_dirs.append(admin_folder)
    return Launch(
        worktree=run.worktree,
        outbox=record.local.outbox,
        scratch=loop_folder(run.repo, record.key, "launch"),
        git_dirs=tuple(git_dirs),
        conversation=record.local.conversation,
        may_push=record.allows_push(run.active_loop()),
        max_cost=budget.left(record, "cost"),
        arguments=(*run.config.agent_arguments(agent.name), *record.grants.agent_arguments, *extra_arguments),
    )
