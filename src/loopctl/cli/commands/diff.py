"""`loopctl diff`: show what a loop changed, what changed since a checkpoint, or the work that either holds."""

import sys
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.checkpoint_arguments import read_selection
from loopctl.cli.common import JsonFlag, open_repository
from loopctl.cli.render.diff import comparison_json, note_what_is_missing, show_comparison
from loopctl.operations.diff import DiffStyle, diff

EXAMPLES = (
    "loopctl diff dark-mode",
    "loopctl diff",
    "loopctl diff 3fa9c1 --stat",
    "loopctl diff --work 3fa9c1 -- src/",
)

IdAndPaths = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ID] [-- PATH...]", help="A loop's ID or a checkpoint's (default: the newest checkpoint), then paths."
    ),
]


def command(
    context: typer.Context,
    words: IdAndPaths = None,
    work: Annotated[bool, typer.Option("--work", help="Show the uncommitted work that it holds instead.")] = False,
    stat: Annotated[bool, typer.Option("--stat", help="List the files, without their lines.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show all that a loop changed, or what changed since a checkpoint."""
    repo, config = open_repository()
    style = DiffStyle(stat=stat, full_ids=not sys.stdout.isatty())
    comparison = diff(repo, config, read_selection(context, words), style, work=work)
    note_what_is_missing(repo, comparison)
    if as_json:
        output.emit_json(comparison_json(comparison))
    else:
        show_comparison(comparison)
