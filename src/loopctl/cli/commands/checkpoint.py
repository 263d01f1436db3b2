"""`loopctl checkpoint`."""

from typing import Annotated

import typer

from loopctl.checkpoints.save.preview import preview
from loopctl.checkpoints.save.save import MANUAL
from loopctl.cli import output
from loopctl.cli.checkpoint_arguments import current_place, note_each, with_reasons
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.loops.save_state import save_worktree

EXAMPLES = ("loopctl checkpoint", "loopctl checkpoint -m 'before the refactoring'")


def command(
    message: Annotated[str, typer.Option("-m", "--message", metavar="TEXT", help="A note to keep with it.")] = "",
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Save this worktree's uncommitted work and its loop's state."""
    repo, config = open_repository()
    place = current_place(repo)
    result: dict[str, object]
    if dry_run:
        with preview(place, config) as snapshot:
            files, left_out = sorted(snapshot.changed_paths), sorted(snapshot.left_out.items())
        result = {"files": files}
        lines = [f"Would save {path}" for path in files] or ["Would save a worktree with no uncommitted work"]
    else:
        saved = save_worktree(repo, config, place.path, reason=MANUAL, message=message)
        result, left_out = {"id": saved.id, "created": saved.created}, saved.left_out
        lines = [f"Saved checkpoint {saved.id}" if saved.created else f"Nothing changed since checkpoint {saved.id}"]
    if as_json:
        output.emit_json({**result, "worktree": place.path, "left_out": with_reasons(left_out), "dry_run": dry_run})
    else:
        output.say(*lines)
        note_each("Left out", left_out)
