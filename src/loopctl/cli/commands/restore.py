"""`loopctl restore`: bring back a checkpoint's files and index."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.checkpoint_arguments import CheckpointAndPaths, read_selection
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.render.restore import RestoreNarrator, repair_first_json, repair_first_lines, restore_json
from loopctl.operations.restore import RepairFirst, restore_selection

EXAMPLES = ("loopctl restore", "loopctl restore 3fa9c1", "loopctl restore -- src/app.py")


def command(
    context: typer.Context,
    words: CheckpointAndPaths = None,
    here: Annotated[bool, typer.Option("--here", help="Into this worktree, not the checkpoint's own.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int:
    """Bring back a checkpoint's files and index. The present ones are saved first, so it can be undone."""
    repo, config = open_repository()
    narrator = RestoreNarrator(shows_outcomes=not as_json)
    result = restore_selection(repo, config, read_selection(context, words), narrator, here=here, dry_run=dry_run)
    if isinstance(result, RepairFirst):
        if as_json:
            output.emit_json(repair_first_json(result))
        else:
            output.say(*repair_first_lines(result))
        return 0
    all_came_back = dry_run or not any(outcome.not_restored for outcome in result)
    if as_json:
        output.emit_json(restore_json(result), ok=all_came_back)
    return 0 if all_came_back else 1
