"""`loopctl set`."""

from contextlib import suppress
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.loop_argument import choose_loop, complete_id
from loopctl.errors import LoopctlError, UsageError
from loopctl.loops.editing import assign, editing, reread
from loopctl.loops.save_state import save_worktree

EXAMPLES = (
    "loopctl set max_cycles=5",
    "loopctl set --loop dark-mode agent_status.loop-builder=pending",
    "loopctl set tasks.2.status=complete    # list items count from 0",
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
    if malformed := [word for word in assignments if "=" not in word[1:]]:
        raise UsageError(f"`{malformed[0]}` is not KEY=VALUE", "Write it like status=building.")
    values = dict(word.split("=", 1) for word in assignments)
    repo, config = open_repository()
    entry = choose_loop(repo, loop_id)
    if entry.problem:
        raise entry.problem
    if dry_run:
        assign(reread(repo, entry.record), values)
    else:
        with editing(repo, entry.record) as (loop, _):
            assign(loop, values)
        # The change must survive the loss of the file, as a driver's does.
        with suppress(LoopctlError):
            save_worktree(repo, config, loop.worktree, reason="set")
    if as_json:
        output.emit_json({"id": entry.id, "set": values, "dry_run": dry_run})
    else:
        output.say(
            *(f"{'Would set' if dry_run else 'Set'} {key}={value} in {entry.id}" for key, value in values.items())
        )
