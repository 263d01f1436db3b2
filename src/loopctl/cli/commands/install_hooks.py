"""loopctl install-hooks"""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository, working_directory
from loopctl.install.install import choose_agents, install
from loopctl.install.plan import Plan
from loopctl.install.shims import refresh_shims
from loopctl.repository import find_repository

EXAMPLES = ("loopctl install-hooks", "loopctl install-hooks --agent claude --agent codex --dry-run")


def command(
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="claude, codex or gemini; repeatable. Default: those on PATH, else claude."),
    ] = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
    # The shims call this when an upgrade has moved loopctl.
    relink: Annotated[bool, typer.Option("--relink", hidden=True)] = False,
) -> None:
    """Checkpoint agents' work in every worktree, and bring a lost one back at the next checkout."""
    if relink:
        refresh_shims(find_repository(working_directory()))
        return
    repo, config = open_repository()
    agents = choose_agents(repo, agent or [])
    plan = install(repo, config, agents, dry_run=dry_run)
    plan.notes += [each.after_install for each in agents if each.after_install]
    if as_json:
        output.emit_json({"agents": [each.name for each in agents], **as_object(plan, dry_run)})
        return
    show(plan, dry_run, if_unchanged="The hooks are installed already.")
    if not dry_run:
        output.note("`loopctl doctor` proves that they work.")


def as_object(plan: Plan, dry_run: bool) -> dict[str, object]:
    return {"dry_run": dry_run, "changes": plan.changes, "notes": plan.notes}


def show(plan: Plan, dry_run: bool, *, if_unchanged: str) -> None:
    heading = if_unchanged if not plan.changes else "Would:" if dry_run else "Done:"
    output.say(heading, *(f"  {change}" for change in plan.changes), *(f"Note: {note}" for note in plan.notes))
