"""Prove the set-up by using it. Each check that fails comes with its remedy."""

import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass

from loopctl.agents.base import Agent
from loopctl.checkpoints.restore.restore import restore_into
from loopctl.checkpoints.save.exclusions import MIB
from loopctl.checkpoints.storage import measure_storage
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.program import try_git
from loopctl.git.refs import stale_lock_on_all_refs
from loopctl.git.version import require_supported_git
from loopctl.hooks.failure_log import recent_failures
from loopctl.install.agent_hooks import encoding_problems, installed_agents, plugin_for, read_settings, settings_file
from loopctl.install.git_hook import plan_git_hook
from loopctl.install.hook_commands import agent_commands
from loopctl.install.install import choose_agents
from loopctl.install.ledger import clone_ledger, clone_ledger_path, read_ledger, user_ledger_path
from loopctl.install.older_hooks import ADDED_EVENTS, has_older_hooks
from loopctl.install.plan import InstallPlan, read_bytes
from loopctl.install.probes import fire_agent_hook, fire_git_hook
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.loops.save_state import save_worktree
from loopctl.remote.address import Remote, find_remote
from loopctl.remote.card import Card
from loopctl.remote.catalog import list_cards
from loopctl.remote.link import remote_link_of
from loopctl.remote.ownership import MovedError, is_ours
from loopctl.repository import Repository
from loopctl.system.printable import argument, counted
from loopctl.system.versioned_json import DamagedRecordError, NewerFormatError
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees, diagnose
from loopctl.worktrees.repair.receipt import age_in_words

_REINSTALL = "Run `loopctl install-hooks`."
_FAILURES_SHOWN = 5


@dataclass(frozen=True)
class Check:
    subject: str
    finding: str
    remedy: str = ""
    """What the user should do. It is empty when all is well."""
    advice: str = ""
    """What the user could gain, though nothing is wrong."""

    @property
    def ok(self) -> bool:
        return not self.remedy


def examine(repo: Repository, config: Config) -> Iterator[Check]:
    """Yield each check as soon as it is made, since firing the hooks takes a while."""
    yield _check_git()
    for problem in config.problems:
        yield Check("config", problem.message, problem.hint or "Correct that file.")
    damaged_ledgers = _damaged_ledgers(repo)
    for error in damaged_ledgers.values():
        yield Check("installation", error.message, error.hint)
    # Only the clone's ledger says which hooks there should be.
    if clone_ledger_path(repo) not in damaged_ledgers:
        yield from _check_hooks(repo, config)
    yield from _check_failure_log(repo)
    yield from _check_worktrees(repo)
    yield _check_storage(repo)
    yield from _check_remote(repo, config)


def _check_git() -> Check:
    try:
        return Check("git", f"version {require_supported_git()}")
    except LoopctlError as error:
        return Check("git", error.message, error.hint)


def _damaged_ledgers(repo: Repository) -> dict[str, LoopctlError]:
    damaged: dict[str, LoopctlError] = {}
    for path in (clone_ledger_path(repo), user_ledger_path()):
        try:
            read_ledger(path)
        except (DamagedRecordError, NewerFormatError) as error:
            damaged[path] = error
    return damaged


def _check_hooks(repo: Repository, config: Config) -> Iterator[Check]:
    candidates = _checkouts_to_fire_in(repo)
    checkout = next((path for path in candidates if diagnose(repo, path).healthy), None)
    if checkout is None:
        command = "loopctl recover --all" if candidates else "git worktree add PATH BRANCH"
        yield Check("hooks", "there is no sound worktree to fire them in", f"Run `{command}`.")
        return
    yield _check_git_hook(repo, config, checkout)
    for agent in installed_agents(repo) or choose_agents(repo, []):
        yield from _check_agent_hooks(repo, agent, checkout)
    yield _check_round_trip(repo, config, checkout)


def _checkouts_to_fire_in(repo: Repository) -> list[str]:
    """List the checkout that the user is in, and then those that can stand in if it is damaged."""
    candidates = [repo.checkout] if repo.checkout else []
    if repo.bare:
        _root, *linked = repo.checkouts()
        return candidates + linked
    return [*candidates, repo.root]


def _check_git_hook(repo: Repository, config: Config, checkout: str) -> Check:
    head = try_git(checkout, "rev-parse", "-q", "--verify", "HEAD") or "HEAD"
    if fire_git_hook(checkout, head):
        finding = "fires" if config.auto_recover else "fires, and auto_recover is off"
        return Check("post-checkout", finding)
    if try_git(checkout, "config", "--type=bool", "hook.loopctl.enabled") == "false":
        return Check("post-checkout", "is disabled in git's config", "Run `git config hook.loopctl.enabled true`.")
    if not installed_agents(repo):
        return Check("post-checkout", "is not installed", _REINSTALL)
    plan = InstallPlan(repo)
    plan_git_hook(plan, clone_ledger(plan))
    if plan.changes:
        return Check("post-checkout", "doesn't fire: it was removed, or another hook displaced it", _REINSTALL)
    return Check("post-checkout", "doesn't fire here", " ".join(plan.notes) or _REINSTALL)


def _check_agent_hooks(repo: Repository, agent: Agent, checkout: str) -> Iterator[Check]:
    path = settings_file(repo, agent)
    commands = {event: command for event, command in agent_commands(agent.name).items() if event in agent.hook_events}
    is_older = has_older_hooks(agent.name, path)
    if is_older:
        commands = {event: command for event, command in commands.items() if event not in ADDED_EVENTS}
    try:
        fault = _fault_in_hook_file(repo, agent, path, commands)
    except LoopctlError as error:
        fault = Check(agent.title, error.message, error.hint)
    if fault:
        yield fault
        return
    if is_older:
        # It does all that it did when it was installed, so a script that checks it must not begin to fail.
        advice = "`loopctl install-hooks` would add the saves before prompts and commands."
        yield Check(agent.title, "hooks are those of an older loopctl", advice=advice)

    failed = [event for event, command in commands.items() if not fire_agent_hook(command, checkout)]
    if failed:
        yield Check(agent.title, f"hooks saved no checkpoint: {', '.join(failed)}", _reinstall(agent))
    else:
        yield Check(agent.title, f"all {len(commands)} hook commands save a checkpoint")
    for finding, remedy in encoding_problems(path, agent) or agent.hook_problems(checkout, commands):
        yield Check(agent.title, finding, remedy)


def _fault_in_hook_file(repo: Repository, agent: Agent, path: str, commands: dict[str, str]) -> Check | None:
    not_installed = Check(agent.title, f"hooks are not installed in {repo.shown(path)}", _reinstall(agent))
    if plugin := plugin_for(agent):
        content = read_bytes(path)
        if content is None:
            return not_installed
        if content != plugin:
            remedy = f"If you edited it, move it away. {_reinstall(agent)}"
            return Check(agent.title, f"{repo.shown(path)} is altered, or from another version of loopctl", remedy)
        return None
    present = read_settings(path, agent).our_hooks()
    if not present:
        return not_installed
    altered = [event for event, groups in agent.hook_entries(commands).items() if present.get(event) != groups]
    if altered:
        finding = f"hooks are missing or altered ({', '.join(altered)}) in {repo.shown(path)}"
        return Check(agent.title, finding, _reinstall(agent))
    return None


def _reinstall(agent: Agent) -> str:
    return f"Run `loopctl install-hooks --agent {agent.name}`."


def _check_round_trip(repo: Repository, config: Config, checkout: str) -> Check:
    try:
        saved = save_worktree(repo, config, checkout, reason="doctor")
        with tempfile.TemporaryDirectory(prefix="loopctl-doctor-") as scratch:
            restore_into(repo, saved.id, scratch)
            count = sum(len(files) for _, _, files in os.walk(scratch))
    except (LoopctlError, OSError) as error:
        remedy = "Mend that, then run `loopctl doctor`."
        if isinstance(error, LoopctlError) and error.hint:
            remedy = error.hint
        return Check("checkpoint", f"{repo.shown(checkout)} can't be saved and restored: {error}", remedy)
    return Check("checkpoint", f"{saved.id} restores into a scratch folder (files: {count})")


def _check_failure_log(repo: Repository) -> Iterator[Check]:
    latest_of_each = {}
    for entry in recent_failures(repo):
        _time, _, failure = entry.partition(" ")
        latest_of_each[failure] = entry
    if not latest_of_each:
        yield Check("hook log", "no failure in the last 24 hours")
    for entry in sorted(latest_of_each.values())[-_FAILURES_SHOWN:]:
        yield Check("hook log", entry, "Mend that, then run `loopctl install-hooks`, which clears the log.")


def _check_worktrees(repo: Repository) -> Iterator[Check]:
    damaged = damaged_worktrees(repo)
    if not damaged:
        yield Check("worktrees", "none is damaged")
    for diagnosis in damaged:
        shown = repo.shown(diagnosis.path)
        remedy = f"Run `loopctl recover {argument(shown)}`." if diagnosis.repairable else diagnosis.remedy
        yield Check("worktrees", f"{shown}: {diagnosis.summary}", remedy)


def _check_storage(repo: Repository) -> Check:
    if lock := stale_lock_on_all_refs(repo):
        finding = f"{repo.shown(lock)} was left by a git that died, and keeps old checkpoints from being dropped"
        return Check("storage", finding, "Delete that file, if no git is running.")
    try:
        storage = measure_storage(repo)
    except LoopctlError as error:
        return Check("storage", error.message, error.hint)
    finding = f"checkpoints use {(storage.kept + storage.unreachable) / MIB:.1f} MiB"
    if storage.unreachable >= MIB:
        finding += (
            f" at most, of which {storage.unreachable / MIB:.1f} MiB are unreachable objects,"
            " theirs or yours, that `git gc` frees after two weeks"
        )
    return Check("storage", finding)


def _check_remote(repo: Repository, config: Config) -> Iterator[Check]:
    try:
        remote = find_remote(repo, config)
    except LoopctlError as error:
        yield Check("remote", error.message, error.hint)
        return
    if remote is None:
        return
    try:
        cards = {card.id: card for card in list_cards(repo, remote)}
        yield Check("remote", f"{remote.shown} answers, and has {counted(len(cards), 'loop')}")
    except LoopctlError as error:
        yield Check("remote", error.message, error.hint)
        cards = None
    for entry in find_loops(repo):
        if entry.loop:
            yield _check_remote_copy(repo, remote, entry, cards)


def _check_remote_copy(repo: Repository, remote: Remote, entry: LoopEntry, cards: dict[str, Card] | None) -> Check:
    """`cards` is None if the remote can't be reached."""
    try:
        link = remote_link_of(repo, entry)
    except LoopctlError as error:
        return Check("remote", error.message, error.hint)
    resume = f"`loopctl resume {argument(entry.id)}`"
    publish = f"{resume} or `loopctl handoff {argument(entry.id)}` sends it."
    if link is None:
        return Check("remote", f"{entry.id} was never sent", advice=publish)
    if link.is_arriving:
        return Check("remote", f"{entry.id} is not wholly taken up", f"If no loopctl is at work on it, run {resume}.")

    card = cards.get(link.id) if cards else None
    if card and not is_ours(repo, link, card):
        moved = MovedError(entry.id, card, link)
        return Check("remote", moved.message, advice=moved.hint)
    if link.moved_to:
        return Check("remote", f"{entry.id} has gone on at {link.moved_to}", advice=f"{resume} brings it back.")
    was_sent = bool(link.sent_at) and (link.address == remote.address or card is not None)
    age = f"was sent {age_in_words(time.time() - link.sent_at)} ago" if was_sent else "was never sent"
    if link.problem:
        return Check("remote", f"{entry.id} {age}; the last try failed: {link.problem}", f"Mend that. {publish}")
    if not was_sent:
        return Check("remote", f"{entry.id} {age}", advice=publish)
    if cards is not None and card is None:
        return Check("remote", f"{entry.id} {age}, and is gone from there", advice=f"{resume} says how to go on.")
    return Check("remote", f"{entry.id} {age}")
