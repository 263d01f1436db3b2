"""install-hooks and uninstall-hooks, from plan to end."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from loopctl.agents.base import Agent
from loopctl.agents.registry import AGENTS
from loopctl.checkpoints.history import newest_times
from loopctl.config import Config
from loopctl.errors import LoopctlError, UsageError
from loopctl.hooks.failure_log import LOG_FILES
from loopctl.install.agent_hooks import is_shared, plan_agent_hooks, plan_removing_agent_hooks
from loopctl.install.git_hook import plan_git_hook, plan_removing_git_hook
from loopctl.install.ledger import clone_ledger, clone_ledger_path, user_state
from loopctl.install.plan import Plan
from loopctl.install.shims import plan_removing_shims, plan_shims
from loopctl.loops.discovery import unfinished_loops
from loopctl.loops.save_state import save_worktree
from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.system.versioned_json import read_cache


def installed_agents(repo: Repository) -> list[Agent]:
    return [AGENTS[name] for name in read_cache(clone_ledger_path(repo)).get("agents", []) if name in AGENTS]


def choose_agents(repo: Repository, names: list[str]) -> list[Agent]:
    for name in names:
        if name not in AGENTS:
            raise UsageError(f"There is no agent `{name}`", f"Give --agent one of: {', '.join(AGENTS)}.")
    if names:
        return [AGENTS[name] for name in dict.fromkeys(names)]
    installed = installed_agents(repo)
    return [agent for agent in AGENTS.values() if agent in installed or shutil.which(agent.program)] or [
        AGENTS["claude"]
    ]


def install(repo: Repository, config: Config, agents: list[Agent], *, dry_run: bool) -> Plan:
    touches_home = any(is_shared(repo, agent) for agent in agents)
    return _carry_out(partial(_plan_install, repo, config, agents), dry_run, touches_home)


def uninstall(repo: Repository, *, shared_too: bool, dry_run: bool) -> Plan:
    return _carry_out(partial(_plan_uninstall, repo, shared_too), dry_run, os.path.exists(user_state("hooks.json")))


def _carry_out(make_plan: Callable[[], Plan], dry_run: bool, touches_home: bool) -> Plan:
    """The first plan refuses a bad file before even a lock file is made; the one that counts is made under lock."""
    plan = make_plan()
    if dry_run:
        return plan
    with ExitStack() as locks:
        for path in (plan.repo.data("locks", "hooks"), *([user_state("hooks.lock")] if touches_home else [])):
            locks.enter_context(Lock(path, "the hooks' installation", wait=30))
        plan = make_plan()
        plan.apply()
    return plan


def _plan_install(repo: Repository, config: Config, agents: list[Agent]) -> Plan:
    plan = Plan(repo)
    ledger = clone_ledger(plan)
    plan_shims(plan)
    _plan_clearing_log(plan)
    plan_agent_hooks(plan, ledger, agents)
    plan_git_hook(plan, ledger)
    for worktree in dict.fromkeys(loop.worktree for loop in unfinished_loops(repo)):
        if os.path.isdir(worktree):
            summary = "" if worktree in newest_times(repo) else f"checkpoint {repo.shown(worktree)}"
            plan.add(summary, partial(_checkpoint, plan, config, worktree))
    return plan


def _checkpoint(plan: Plan, config: Config, worktree: str) -> None:
    try:
        save_worktree(plan.repo, config, worktree, reason="install")
    except LoopctlError as error:
        plan.notes.append(f"No checkpoint of {plan.repo.shown(worktree)} was saved: {error.message}. {error.hint}")


def _plan_uninstall(repo: Repository, shared_too: bool) -> Plan:
    plan = Plan(repo)
    ledger = clone_ledger(plan)
    plan_removing_agent_hooks(plan, ledger, shared_too=shared_too)
    plan_removing_git_hook(plan, ledger)
    plan_removing_shims(plan)
    _plan_clearing_log(plan)
    for name in ("last-checkout", "last-seen"):
        plan.write("", repo.data(name), None)
    for name in ("throttle", "hinted"):
        plan.add("", partial(shutil.rmtree, repo.data(name), ignore_errors=True))
    plan.write("", clone_ledger_path(repo), None)
    return plan


def _plan_clearing_log(plan: Plan) -> None:
    for name in LOG_FILES:
        plan.write("clear the log of hook failures", plan.repo.data(name), None)
