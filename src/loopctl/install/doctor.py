"""Prove the set-up by using it. Each check that fails says how to mend it."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from loopctl.agents.base import Agent
from loopctl.checkpoints.history import storage_bytes
from loopctl.checkpoints.restore.restore import restore_into
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.program import try_git
from loopctl.hooks.failure_log import recent_failures
from loopctl.install.agent_hooks import encoding_problems, read_settings, settings_file
from loopctl.install.git_hook import plan_git_hook
from loopctl.install.hook_commands import agent_commands
from loopctl.install.install import choose_agents, installed_agents
from loopctl.install.ledger import clone_ledger
from loopctl.install.plan import Plan
from loopctl.install.probes import fire_agent_hook, fire_git_hook
from loopctl.loops.save_state import save_worktree
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees, diagnose

_REINSTALL = "Run `loopctl install-hooks`."
_FAILURES_SHOWN = 5


@dataclass(frozen=True)
class Check:
    subject: str
    finding: str
    remedy: str = ""
    """Empty when all is well."""


def examine(repo: Repository, config: Config) -> Iterator[Check]:
    for problem in config.problems:
        yield Check("config", problem.message, problem.hint or "Correct that file.")
    # Hooks fire in the checkout that the user is in, unless it is the damaged one.
    candidates = [*filter(None, [repo.checkout]), *(repo.checkouts()[1:] if repo.bare else [repo.root])]
    checkout = next((path for path in candidates if diagnose(repo, path).healthy), None)
    if checkout is None:
        remedy = "loopctl recover --all" if candidates else "git worktree add PATH BRANCH"
        yield Check("hooks", "there is no sound worktree to fire them in", f"Run `{remedy}`.")
    else:
        yield _git_hook(repo, config, checkout)
        for agent in installed_agents(repo) or choose_agents(repo, []):
            yield from _agent_hooks(repo, agent, checkout)
        yield _round_trip(repo, config, checkout)
    yield from _failures(repo)
    yield from _worktrees(repo)
    try:
        yield Check("storage", f"checkpoints use {storage_bytes(repo) / 2**20:.1f} MiB")
    except LoopctlError as error:
        yield Check("storage", error.message, error.hint)


def _git_hook(repo: Repository, config: Config, checkout: str) -> Check:
    if fire_git_hook(checkout, try_git(checkout, "rev-parse", "-q", "--verify", "HEAD") or "HEAD"):
        return Check("post-checkout", "fires" if config.auto_recover else "fires, and auto_recover is off")
    if try_git(checkout, "config", "--type=bool", "hook.loopctl.enabled") == "false":
        return Check("post-checkout", "is disabled in git's config", "Run `git config hook.loopctl.enabled true`.")
    if not installed_agents(repo):
        return Check("post-checkout", "is not installed", _REINSTALL)
    plan = Plan(repo)
    plan_git_hook(plan, clone_ledger(plan))
    if plan.changes:
        return Check("post-checkout", "doesn't fire: it was removed, or another hook displaced it", _REINSTALL)
    return Check("post-checkout", "doesn't fire here", " ".join(plan.notes) or _REINSTALL)


def _agent_hooks(repo: Repository, agent: Agent, checkout: str) -> Iterator[Check]:
    commands = agent_commands(agent.name)
    reinstall = f"Run `loopctl install-hooks --agent {agent.name}`."
    path = settings_file(repo, agent)
    try:
        present = read_settings(path, agent).our_hooks()
    except LoopctlError as error:
        yield Check(agent.title, error.message, error.hint)
        return
    if lacking := [event for event, ours in agent.hook_entries(commands).items() if present.get(event) != ours]:
        state = f"missing or altered ({', '.join(lacking)})" if present else "not installed"
        yield Check(agent.title, f"hooks are {state} in {repo.shown(path)}", reinstall)
        return
    if failed := [event for event, command in commands.items() if not fire_agent_hook(command, checkout)]:
        yield Check(agent.title, f"hooks saved no checkpoint: {', '.join(failed)}", reinstall)
    else:
        yield Check(agent.title, f"all {len(commands)} hook commands save a checkpoint")
    for problem in encoding_problems(path, agent) or agent.hook_problems(checkout, commands):
        yield Check(agent.title, *problem)


def _round_trip(repo: Repository, config: Config, checkout: str) -> Check:
    try:
        saved = save_worktree(repo, config, checkout, reason="doctor")
        with tempfile.TemporaryDirectory(prefix="loopctl-doctor-") as scratch:
            restore_into(repo, saved.id, scratch)
            count = sum(len(files) for _, _, files in os.walk(scratch))
    except (LoopctlError, OSError) as error:
        remedy = getattr(error, "hint", "") or "Mend that, then run `loopctl doctor`."
        return Check("checkpoint", f"{repo.shown(checkout)} can't be saved and restored: {error}", remedy)
    return Check("checkpoint", f"{saved.id} restores into a scratch folder (files: {count})")


def _failures(repo: Repository) -> Iterator[Check]:
    failures = recent_failures(repo)
    if not failures:
        yield Check("hook log", "no failure in the last 24 hours")
    latest = {entry.partition(" ")[2]: entry for entry in failures}
    for entry in sorted(latest.values())[-_FAILURES_SHOWN:]:
        yield Check("hook log", entry, "Mend that, then run `loopctl install-hooks`, which clears the log.")


def _worktrees(repo: Repository) -> Iterator[Check]:
    damaged = damaged_worktrees(repo)
    if not damaged:
        yield Check("worktrees", "none is damaged")
    for diagnosis in damaged:
        shown = repo.shown(diagnosis.path)
        remedy = f"Run `loopctl recover {argument(shown)}`." if diagnosis.repairable else diagnosis.remedy
        yield Check("worktrees", f"{shown}: {diagnosis.summary}", remedy)
