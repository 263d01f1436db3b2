"""Install and remove the files of an agent's slash commands, leaving alone any that the user has edited."""

from loopctl.agents.base import Agent
from loopctl.install.ledger import Ledger
from loopctl.install.own_files import is_as_installed, plan_own_file
from loopctl.install.plan import InstallPlan, read_bytes
from loopctl.install.shims import shipped
from loopctl.repository import Repository

_LEDGER_KIND = "command"


def plan_slash_commands(plan: InstallPlan, clone: Ledger, agent: Agent) -> None:
    for checkout in _checkouts_to_hold_them(plan.repo):
        for path, shipped_name in agent.command_files(checkout).items():
            plan_own_file(plan, clone, f"write {plan.repo.shown(path)}", path, shipped(shipped_name), kind=_LEDGER_KIND)


def plan_removing_slash_commands(plan: InstallPlan, clone: Ledger) -> None:
    for path in clone.paths(_LEDGER_KIND):
        current = read_bytes(path)
        to_leave = None if is_as_installed(current, clone.entry(path)) else current
        clone.take_back(f"remove {plan.repo.shown(path)}", path, to_leave)


def _checkouts_to_hold_them(repo: Repository) -> list[str]:
    """The main checkout's commands serve its worktrees too, but a bare repository has no main checkout."""
    if not repo.bare:
        return [repo.root]
    _bare_folder, *worktrees = repo.checkouts()
    return worktrees
