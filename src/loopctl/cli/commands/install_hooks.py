"""`loopctl install-hooks` installs the agents' hooks and git's."""

from typing import Annotated

import typer

from loopctl.agents.registry import AGENT_NAMES
from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository, working_directory
from loopctl.cli.render.installation import plan_as_json, plan_lines
from loopctl.install.install import choose_agents, install
from loopctl.install.shims import refresh_shims
from loopctl.repository import find_repository

EXAMPLES = ("loopctl install-hooks", "loopctl install-hooks --agent claude --agent codex --dry-run")

_AGENT_HELP = (
    f"{', '.join(AGENT_NAMES[:-1])} or {AGENT_NAMES[-1]}; repeatable. Default: those on PATH, else {AGENT_NAMES[0]}."
)


def command(
    names: Annotated[list[str] | None, typer.Option("--agent", metavar="NAME", help=_AGENT_HELP)] = None,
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
    agents = choose_agents(repo, names or [])
    plan = install(repo, config, agents, dry_run=dry_run)
    if as_json:
        output.emit_json({"agents": [agent.name for agent in agents], **plan_as_json(plan, dry_run=dry_run)})
        return
    output.say(*plan_lines(plan, dry_run=dry_run, if_unchanged="The hooks are installed already."))
    if not dry_run:
        output.note("`loopctl doctor` proves that they work.")
