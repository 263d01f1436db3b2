"""Install and remove the hooks in each agent's settings."""

import os

from loopctl.agents.base import Agent, Problem
from loopctl.agents.registry import AGENT_NAMES, agent_named, all_agents
from loopctl.install.hook_commands import agent_commands
from loopctl.install.hooks_in_settings import Settings
from loopctl.install.ledger import Entry, Ledger, clone_ledger_path, read_ledger, user_ledger
from loopctl.install.own_files import is_as_installed, plan_own_file, with_digest
from loopctl.install.plan import InstallPlan, read_bytes
from loopctl.install.slash_commands import plan_removing_slash_commands, plan_slash_commands
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile, read_text
from loopctl.system.versioned_json import DamagedRecordError


def installed_agents(repo: Repository) -> list[Agent]:
    names = read_ledger(clone_ledger_path(repo)).get("agents", [])
    return [agent_named(name) for name in names if name in AGENT_NAMES]


def is_shared(repo: Repository, agent: Agent) -> bool:
    """Tell whether the hooks go into the user's own settings. A bare repository has no main checkout to hold them."""
    return agent.hooks_are_shared or repo.bare


def settings_file(repo: Repository, agent: Agent) -> str:
    """Name the file that gets the agent's hooks for this repository; empty if it takes none."""
    if is_shared(repo, agent):
        return agent.user_hook_file()
    return agent.hook_file(repo.root)


def read_settings(path: str, agent: Agent) -> Settings:
    try:
        file = read_text(path)
    except FileNotFoundError:
        file = TextFile(path)
    return Settings(file, allow_comments=agent.hook_file_allows_comments)


def plugin_for(agent: Agent) -> bytes | None:
    """Return the file that holds the agent's hooks, if it takes them as a plugin and not in its JSON settings."""
    return agent.hook_plugin(agent_commands(agent.name))


def encoding_problems(path: str, agent: Agent) -> list[Problem]:
    """Report a file that the agent can't read. We keep a file's encoding, so installing doesn't change that."""
    if agent.hook_file_takes_any_encoding or not os.path.exists(path):
        return []
    is_plain_utf8 = read_text(path).encode_raw("{") == b"{"
    if is_plain_utf8:
        return []
    finding = f"{agent.title} can't read the encoding of {path}"
    return [Problem(finding, "Save it as UTF-8 without a byte order mark.")]


def plan_agent_hooks(plan: InstallPlan, clone: Ledger, agents: list[Agent]) -> None:
    shared = None
    _note_agents(clone, agents)
    for agent in agents:
        path = settings_file(plan.repo, agent)
        if not path:
            plan.notes.append(f"{agent.title} has no settings file for hooks.")
        elif is_shared(plan.repo, agent):
            shared = shared or user_ledger(plan)
            _plan_adding(plan, shared, agent, path)
            if entry := shared.entry(path):  # There is none where a file of the user's is in a plugin's place.
                others = _other_users(plan.repo, clone, entry)
                shared.update(path, users={**others, plan.repo.root: clone.record["id"]})
        else:
            _plan_adding(plan, clone, agent, path)
        plan_slash_commands(plan, clone, agent)


def plan_removing_agent_hooks(plan: InstallPlan, clone: Ledger, *, shared_too: bool) -> None:
    """Remove the hooks. Those in the user's own settings stay while other repositories use them, or `shared_too`."""
    plan_removing_slash_commands(plan, clone)
    for agent in all_agents():
        own_file = settings_file(plan.repo, agent)
        if own_file and not is_shared(plan.repo, agent):
            _plan_removal(plan, clone, agent, own_file)
    try:
        shared = user_ledger(plan)
    except DamagedRecordError:
        ours = [agent for agent in all_agents() if agent.name in clone.record.get("agents", [])]
        if shared_too or any(is_shared(plan.repo, agent) for agent in ours):
            raise
        return  # None of this repository's hooks is in that ledger.
    for agent in all_agents():
        for path in shared.paths(agent.name):
            others = _other_users(plan.repo, clone, shared.entry(path))
            if shared_too or not others:
                _plan_removal(plan, shared, agent, path)
            else:
                _plan_leaving_to(others, plan, shared, agent, path)


def _note_agents(clone: Ledger, agents: list[Agent]) -> None:
    known = clone.record.get("agents")
    names = list(known or [])
    names += [agent.name for agent in agents if agent.name not in names]
    if names == known:
        return
    clone.record["agents"] = names
    if not clone.record.get("id"):
        # The id lets the user's ledger know this repository after a move.
        clone.record["id"] = os.urandom(8).hex()
    clone.save()


def _other_users(repo: Repository, clone: Ledger, entry: Entry) -> dict[str, str]:
    """Return the root and the id of each other repository that uses a shared file."""
    others = {}
    for root, clone_id in entry.get("users", {}).items():
        # A copy of this repository has its id too, but is still there.
        is_ours_before_a_move = clone_id == clone.record.get("id") and not os.path.exists(root)
        if root != repo.root and not is_ours_before_a_move:
            others[root] = clone_id
    return others


def _plan_adding(plan: InstallPlan, ledger: Ledger, agent: Agent, path: str) -> None:
    summary = f"add {agent.title}'s hooks to {plan.repo.shown(path)}"
    if plugin := plugin_for(agent):
        if read_bytes(path) == plugin:
            # It is ours, even if the ledger was lost.
            ledger.update(path, kind=agent.name, digests=with_digest(ledger.entry(path), plugin))
        plan_own_file(plan, ledger, summary, path, plugin, kind=agent.name)
        return
    settings = read_settings(path, agent)
    empty_before = settings.empty_containers()
    settings.install(agent.hook_entries(agent_commands(agent.name)))
    ledger.put(summary, path, settings.encode(), kind=agent.name, empty=empty_before, blank=settings.blank)
    for problem in encoding_problems(path, agent):
        plan.notes.append(f"{problem.finding}. {problem.remedy}")


def _plan_removal(plan: InstallPlan, ledger: Ledger, agent: Agent, path: str) -> None:
    if plugin_for(agent):
        content = _plugin_to_leave(plan, path, ledger.entry(path))
    else:
        content = _content_without_hooks(agent, path, ledger.entry(path))
    ledger.take_back(f"remove {agent.title}'s hooks from {plan.repo.shown(path)}", path, content)


def _plugin_to_leave(plan: InstallPlan, path: str, entry: Entry) -> bytes | None:
    content = read_bytes(path)
    if content is None or is_as_installed(content, entry):
        return None
    plan.notes.append(f"You have edited {plan.repo.shown(path)}, so it stays. Its hooks do nothing here.")
    return content


def _content_without_hooks(agent: Agent, path: str, entry: Entry) -> bytes | None:
    """Return what the file should hold once our hooks are out, or None if it should not exist."""
    content = read_bytes(path)
    if content is None or "agent-hook" not in read_text(path).raw:
        return content
    settings = read_settings(path, agent)
    settings.uninstall(entry.get("empty", {}))
    was_blank = entry.get("blank") is not None
    if not (was_blank and settings.is_empty()):
        return settings.encode()
    if entry.get("created"):
        return None
    return read_text(path).encode_raw(entry["blank"])


def _plan_leaving_to(others: dict[str, str], plan: InstallPlan, shared: Ledger, agent: Agent, path: str) -> None:
    if others == shared.entry(path).get("users"):
        return  # This repository wasn't using them.
    shared.update(path, users=others)
    plan.notes.append(
        f"{agent.title}'s hooks stay in {path} for {', '.join(others)}, and do nothing here. "
        "`loopctl uninstall-hooks --shared` removes them."
    )
