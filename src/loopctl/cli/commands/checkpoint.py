"""`loopctl checkpoint`: save this worktree now."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.render.checkpoint import save_json, show_save
from loopctl.cli.render.stale_lock import warn_of_stale_lock
from loopctl.operations.checkpoint import checkpoint

EXAMPLES = ("loopctl checkpoint", "loopctl checkpoint -m 'before the refactoring'")


def command(
    message: Annotated[str, typer.Option("-m", "--message", metavar="TEXT", help="A note to keep with it.")] = "",
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Save this worktree's uncommitted work and its loop's state."""
    repo, config = open_repository()
    result = checkpoint(repo, config, message, dry_run=dry_run)
    warn_of_stale_lock(repo)
    if as_json:
        output.emit_json(save_json(result))
    else:
        show_save(result)
