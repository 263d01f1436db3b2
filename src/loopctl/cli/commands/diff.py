"""`loopctl diff`: show what changed since a checkpoint, or the work that it holds."""

import sys
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.checkpoint_arguments import CheckpointAndPaths, read_selection
from loopctl.cli.common import JsonFlag, open_repository
from loopctl.cli.render.diff import comparison_json, note_lack_of_worktree, show_comparison
from loopctl.operations.diff import DiffStyle, diff

EXAMPLES = ("loopctl diff", "loopctl diff 3fa9c1 --stat", "loopctl diff --work 3fa9c1 -- src/")


def command(
    context: typer.Context,
    words: CheckpointAndPaths = None,
    work: Annotated[bool, typer.Option("--work", help="Show the uncommitted work that it holds instead.")] = False,
    stat: Annotated[bool, typer.Option("--stat", help="List the files, without their lines.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what changed in a worktree since a checkpoint."""
    repo, config = open_repository()
    style = DiffStyle(stat=stat, full_ids=not sys.stdout.isatty())
    comparison = diff(repo, config, read_selection(context, words), style, work=work)
    note_lack_of_worktree(repo, comparison)
    if as_json:
        output.emit_json(comparison_json(comparison))
    else:
        show_comparison(comparison)
