"""`loopctl checkpoints`: list checkpoints, or unpin one."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.checkpoint_arguments import read_selection
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.render.checkpoint_list import listing_json, note_damaged_journals, show_listing
from loopctl.cli.render.unpin import unpinned_json, unpinned_line
from loopctl.operations.checkpoint_selection import Selection
from loopctl.operations.list_checkpoints import list_checkpoints
from loopctl.operations.unpin import unpin
from loopctl.repository import Repository

EXAMPLES = (
    "loopctl checkpoints",
    "loopctl checkpoints dark-mode",
    "loopctl checkpoints -- src/app.py",
    "loopctl checkpoints --all",
    "loopctl checkpoints --unpin 3fa9c1",
)


def command(
    context: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID] [-- PATH...]", help="A loop's ID, then paths: only where those changed."),
    ] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Every worktree's, those that are gone too.")] = False,
    to_unpin: Annotated[
        str, typer.Option("--unpin", metavar="CHECKPOINT", help="Let a pinned checkpoint expire.")
    ] = "",
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """List this worktree's checkpoints, newest first."""
    repo, _ = open_repository()
    if to_unpin:
        _unpin(repo, to_unpin, dry_run=dry_run, as_json=as_json)
    else:
        _list(repo, read_selection(context, words), everywhere=everywhere, as_json=as_json)


def _list(repo: Repository, selection: Selection, *, everywhere: bool, as_json: bool) -> None:
    listing = list_checkpoints(repo, selection, everywhere=everywhere)
    if as_json:
        output.emit_json(listing_json(listing))
    else:
        show_listing(repo, listing)
    note_damaged_journals(listing)


def _unpin(repo: Repository, checkpoint_id: str, *, dry_run: bool, as_json: bool) -> None:
    result = unpin(repo, checkpoint_id, dry_run=dry_run)
    if as_json:
        output.emit_json(unpinned_json(result))
    else:
        output.say(unpinned_line(result))
