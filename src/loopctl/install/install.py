"""Plan and carry out all that `install-hooks` and `uninstall-hooks` do."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from loopctl.agents.base import Agent
from loopctl.agents.registry import AGENT_NAMES, agent_named, all_agents
from loopctl.checkpoints.history import newest_times
from loopctl.config import Config
from loopctl.errors import LoopctlError, UsageError
from loopctl.hooks.failure_log import LOG_FILES
from loopctl.install.agent_hooks import installed_agents, is_shared, plan_agent_hooks, plan_removing_agent_hooks
from loopctl.install.git_hook import plan_git_hook, plan_removing_git_hook
from loopctl.install.ledger import clone_ledger, clone_ledger_path, user_ledger_path, user_state
from loopctl.install.plan import InstallPlan
from loopctl.install.shims import plan_removing_shims, plan_shims
from loopctl.loops.save_state import save_worktree
from loopctl.loops.state_scan import unfinished_loops
from loopctl.repository import Repository
from loopctl.system.locks import Lock

_LOCK_SECONDS = 30
# The hooks keep these in loopctl's folder as they run.
_HOOKS_OWN_FILES = ("last-checkout", "last-seen")
_HOOKS_OWN_FOLDERS = ("throttle", "hinted")


def choose_agents(repo: Repository, names: list[str]) -> list[Agent]:
    """Take the agents that are named, else those that have hooks here or are on PATH, else the preferred one."""
    for name in names:
        if name not in AGENT_NAMES:
            raise UsageError(f"There is no agent `{name}`", f"Give --agent one of: {', '.join(AGENT_NAMES)}.")
    if names:
        return [agent_named(name) for name in dict.fromkeys(names)]
    installed = installed_agents(repo)
    in_use = [agent for agent in all_agents() if agent in installed or shutil.which(agent.program)]
    if in_use:
        return in_use
    return [agent_named(AGENT_NAMES[0])]


def install(repo: Repository, config: Config, agents: list[Agent], *, dry_run: bool) -> InstallPlan:
    touches_home = any(is_shared(repo, agent) for agent in agents)
    plan = _carry_out(partial(_plan_install, repo, config, agents), dry_run=dry_run, touches_home=touches_home)
    plan.notes += [agent.after_install for agent in agents if agent.after_install]
    return plan


def uninstall(repo: Repository, *, shared_too: bool, dry_run: bool) -> InstallPlan:
    touches_home = os.path.exists(user_ledger_path())
    return _carry_out(partial(_plan_uninstall, repo, shared_too), dry_run=dry_run, touches_home=touches_home)


def _carry_out(make_plan: Callable[[], InstallPlan], *, dry_run: bool, touches_home: bool) -> InstallPlan:
    """Plan twice: the first plan refuses a bad file before even a lock file is made, and the second is under lock."""
    plan = make_plan()
    if dry_run:
        return plan
    lock_files = [plan.repo.data("locks", "hooks")]
    if touches_home:
        lock_files.append(user_state("hooks.lock"))
    with ExitStack() as locks:
        for path in lock_files:
            locks.enter_context(Lock(path, "the hooks' installation", wait=_LOCK_SECONDS))
        plan = make_plan()
        plan.apply()
    return plan


def _plan_install(repo: Repository, config: Config, agents: list[Agent]) -> InstallPlan:
    plan = InstallPlan(repo)
    ledger = clone_ledger(plan)
    plan_shims(plan)
    _plan_clearing_log(plan)
    plan_agent_hooks(plan, ledger, agents)
    plan_git_hook(plan, ledger)
    _plan_checkpoints(plan, config)
    return plan


def _plan_checkpoints(plan: InstallPlan, config: Config) -> None:
    """Save each unfinished loop's worktree. Only a worktree's first checkpoint is listed as a change."""
    repo = plan.repo
    for worktree in dict.fromkeys(loop.worktree for loop in unfinished_loops(repo)):
        if os.path.isdir(worktree):
            summary = "" if worktree in newest_times(repo) else f"checkpoint {repo.shown(worktree)}"
            plan.add(summary, partial(_checkpoint, plan, config, worktree))


def _checkpoint(plan: InstallPlan, config: Config, worktree: str) -> None:
    try:
        save_worktree(plan.repo, config, worktree, reason="install")
    except LoopctlError as error:
        plan.notes.append(f"No checkpoint of {plan.repo.shown(worktree)} was saved: {error.message}. {error.hint}")


def _plan_uninstall(repo: Repository, shared_too: bool) -> InstallPlan:
    plan = InstallPlan(repo)
    ledger = clone_ledger(plan)
    plan_removing_agent_hooks(plan, ledger, shared_too=shared_too)
    plan_removing_git_hook(plan, ledger)
    plan_removing_shims(plan)
    _plan_clearing_log(plan)
    for name in _HOOKS_OWN_FILES:
        plan.write("", repo.data(name), None)
    for name in _HOOKS_OWN_FOLDERS:
        plan.add("", partial(shutil.rmtree, repo.data(name), ignore_errors=True))
    plan.write("", clone_ledger_path(repo), None)
    return plan


def _plan_clearing_log(plan: InstallPlan) -> None:
    for name in LOG_FILES:
        plan.write("clear the log of hook failures", plan.repo.data(name), None)
