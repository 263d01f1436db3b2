"""`loopctl set`."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.changing_loop import changing_loop
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.loop_argument import choose_loop, complete_id
from loopctl.errors import UsageError
from loopctl.operations.set_values import set_values

EXAMPLES = (
    "loopctl set max_cycles=5",
    "loopctl set --loop dark-mode agent_status.loop-builder=pending",
    "loopctl set tasks.2.status=skipped     # list items count from 0",
)


def command(
    assignments: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help="Dotted keys reach nested values.")],
    loop_id: Annotated[
        str | None, typer.Option("--loop", metavar="ID", help="Which loop.", autocompletion=complete_id)
    ] = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Change values in a loop's state file: locked, atomic, and all or none."""
    values = _parse(assignments)
    repo, config = open_repository()
    entry = choose_loop(repo, loop_id)
    with changing_loop(repo, config, entry, dry_run=dry_run):
        loop = set_values(repo, config, entry, values, dry_run=dry_run)
    if loop.gate_warning:
        output.warn(loop.gate_warning)
    if as_json:
        output.emit_json({"id": entry.id, "set": values, "dry_run": dry_run})
        return
    verb = "Would set" if dry_run else "Set"
    for key, value in values.items():
        output.say(f"{verb} {key}={value} in {entry.id}")


def _parse(assignments: list[str]) -> dict[str, str]:
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not key or not equals:
            raise UsageError(f"`{assignment}` is not KEY=VALUE", "Write it like status=building.")
        values[key] = value
    return values
