"""Install and remove the files of an agent's slash commands, leaving alone any that the user has edited."""

import hashlib

from loopctl.agents.base import Agent
from loopctl.install.ledger import Ledger
from loopctl.install.plan import InstallPlan, read_bytes
from loopctl.install.shims import shipped
from loopctl.repository import Repository

_LEDGER_KIND = "command"


def plan_slash_commands(plan: InstallPlan, clone: Ledger, agent: Agent) -> None:
    for checkout in _checkouts_to_hold_them(plan.repo):
        for path, shipped_name in agent.command_files(checkout).items():
            _plan_file(plan, clone, path, shipped(shipped_name))


def plan_removing_slash_commands(plan: InstallPlan, clone: Ledger) -> None:
    for path in clone.paths(_LEDGER_KIND):
        current = read_bytes(path)
        is_as_installed = _digest(current) in clone.entry(path).get("digests", [])
        to_leave = None if is_as_installed else current
        clone.take_back(f"remove {plan.repo.shown(path)}", path, to_leave)


def _checkouts_to_hold_them(repo: Repository) -> list[str]:
    """The main checkout's commands serve its worktrees too, but a bare repository has no main checkout."""
    if not repo.bare:
        return [repo.root]
    _bare_folder, *worktrees = repo.checkouts()
    return worktrees


def _plan_file(plan: InstallPlan, clone: Ledger, path: str, wanted: bytes) -> None:
    current = read_bytes(path)
    # Each version that was ever installed is remembered, so that an older one is known as ours.
    digests = clone.entry(path).get("digests", [])
    is_the_users = current is not None and _digest(current) not in digests
    if is_the_users:
        if current != wanted:
            plan.notes.append(f"{plan.repo.shown(path)} is your own, so it stays as it is.")
        return
    if _digest(wanted) not in digests:
        digests = [*digests, _digest(wanted)]
    clone.put(f"write {plan.repo.shown(path)}", path, wanted, kind=_LEDGER_KIND, digests=digests)
    clone.update(path, digests=digests)


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()
