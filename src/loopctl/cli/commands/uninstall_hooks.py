"""`loopctl uninstall-hooks` removes what `install-hooks` installed."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, working_directory
from loopctl.cli.render.installation import plan_as_json, plan_lines
from loopctl.install.install import uninstall
from loopctl.repository import find_repository

EXAMPLES = ("loopctl uninstall-hooks", "loopctl uninstall-hooks --dry-run")


def command(
    shared: Annotated[
        bool, typer.Option("--shared", help="Remove the hooks in your home folder though other repositories use them.")
    ] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Remove the hooks, and put back what was there. Checkpoints stay."""
    plan = uninstall(find_repository(working_directory()), shared_too=shared, dry_run=dry_run)
    if as_json:
        output.emit_json(plan_as_json(plan, dry_run=dry_run))
    else:
        output.say(*plan_lines(plan, dry_run=dry_run, if_unchanged="No hooks are installed."))
