"""Install and remove the hooks in each agent's settings, and Claude Code's /loopctl-resume command."""

import hashlib
import os

from loopctl.agents.base import Agent, Problem
from loopctl.agents.registry import AGENTS
from loopctl.install.agent_settings import Settings
from loopctl.install.hook_commands import agent_commands
from loopctl.install.ledger import Entry, Ledger, user_ledger
from loopctl.install.plan import Plan, read_bytes
from loopctl.install.shims import shipped
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile, read_text

_RESUME_COMMAND = "loopctl-resume.md"


def is_shared(repo: Repository, agent: Agent) -> bool:
    """Whether the hooks go into the user's own settings. A bare repository has no main checkout to hold them."""
    return agent.hooks_are_shared or repo.bare


def settings_file(repo: Repository, agent: Agent) -> str:
    if agent.name == "claude" and repo.bare:
        return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"), "settings.json")
    return agent.hook_file(repo.root)


def read_settings(path: str, agent: Agent) -> Settings:
    try:
        file = read_text(path)
    except FileNotFoundError:
        file = TextFile(path)
    return Settings(file, allow_comments=agent.name == "gemini")


def encoding_problems(path: str, agent: Agent) -> list[Problem]:
    """We keep a file's encoding, but of the agents only Claude Code reads any other than plain UTF-8."""
    if agent.name == "claude" or not os.path.exists(path) or read_text(path).encode_raw("{") == b"{":
        return []
    return [(f"{agent.title} can't read the encoding of {path}", "Save it as UTF-8 without a byte order mark.")]


def plan_agent_hooks(plan: Plan, clone: Ledger, agents: list[Agent]) -> None:
    shared = user_ledger(plan)
    names = list(dict.fromkeys([*clone.record.get("agents", []), *(agent.name for agent in agents)]))
    if clone.record.get("agents") != names:
        # The id lets the user's ledger know this repository after a move.
        clone.record |= {"agents": names, "id": clone.record.get("id") or os.urandom(8).hex()}
        clone.save()
    repo = plan.repo
    for agent in agents:
        path = settings_file(repo, agent)
        _plan_settings(plan, shared if is_shared(repo, agent) else clone, agent, path)
        if is_shared(repo, agent):
            shared.update(path, users={**_other_users(repo, clone, shared.entry(path)), repo.root: clone.record["id"]})
        if agent.name == "claude":
            for checkout in repo.checkouts()[1:] if repo.bare else [repo.root]:
                _plan_resume_command(plan, clone, os.path.join(checkout, ".claude", "commands", _RESUME_COMMAND))


def plan_removing_agent_hooks(plan: Plan, clone: Ledger, *, shared_too: bool) -> None:
    for path in clone.paths("command"):
        is_unedited = _digest(read_bytes(path)) in clone.entry(path)["digests"]
        clone.take_back(f"remove {plan.repo.shown(path)}", path, None if is_unedited else read_bytes(path))
    shared = user_ledger(plan)
    for agent in AGENTS.values():
        if not is_shared(plan.repo, agent):
            _plan_removal(plan, clone, agent, settings_file(plan.repo, agent))
        for path in shared.paths(agent.name):
            others = _other_users(plan.repo, clone, shared.entry(path))
            if shared_too or not others:
                _plan_removal(plan, shared, agent, path)
            elif others != shared.entry(path).get("users"):
                shared.update(path, users=others)
                plan.notes.append(
                    f"{agent.title}'s hooks stay in {path} for {', '.join(others)}, and do nothing here. "
                    "`loopctl uninstall-hooks --shared` removes them."
                )


def _other_users(repo: Repository, clone: Ledger, entry: Entry) -> dict[str, str]:
    """Each repository's place, with its id. Ours has the same id after a move, but so has a copy of it."""
    return {
        root: clone_id
        for root, clone_id in entry.get("users", {}).items()
        if root != repo.root and (clone_id != clone.record.get("id") or os.path.exists(root))
    }


def _plan_settings(plan: Plan, ledger: Ledger, agent: Agent, path: str) -> None:
    settings = read_settings(path, agent)
    before = {"empty": settings.empty_containers(), "blank": settings.blank}
    settings.install(agent.hook_entries(agent_commands(agent.name)))
    summary = f"add {agent.title}'s hooks to {plan.repo.shown(path)}"
    ledger.put(summary, path, settings.encode(), kind=agent.name, **before)
    plan.notes += [f"{finding}. {remedy}" for finding, remedy in encoding_problems(path, agent)]


def _plan_removal(plan: Plan, ledger: Ledger, agent: Agent, path: str) -> None:
    entry, content = ledger.entry(path), read_bytes(path)
    if content is not None and "agent-hook" in read_text(path).raw:
        settings = read_settings(path, agent)
        settings.uninstall(entry.get("empty", {}))
        content = settings.encode()
        if settings.is_empty() and entry.get("blank") is not None:
            content = None if entry["created"] else read_text(path).encode_raw(entry["blank"])
    ledger.take_back(f"remove {agent.title}'s hooks from {plan.repo.shown(path)}", path, content)


def _plan_resume_command(plan: Plan, ledger: Ledger, path: str) -> None:
    wanted, current = shipped(_RESUME_COMMAND), read_bytes(path)
    digests = ledger.entry(path).get("digests", [])
    if current is not None and _digest(current) not in digests:
        if current != wanted:
            plan.notes.append(f"{plan.repo.shown(path)} is your own, so it stays as it is.")
        return
    digests = list(dict.fromkeys([*digests, _digest(wanted)]))
    ledger.put(f"write {plan.repo.shown(path)}", path, wanted, kind="command", digests=digests)
    ledger.update(path, digests=digests)


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()
