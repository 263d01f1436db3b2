"""The `[CHECKPOINT] [-- PATH...]` arguments that `diff` and `restore` share."""

from typing import Annotated

import typer

from loopctl.cli.common import working_directory
from loopctl.errors import UsageError
from loopctl.operations.checkpoint_selection import Selection

CheckpointAndPaths = Annotated[
    list[str] | None,
    typer.Argument(metavar="[CHECKPOINT] [-- PATH...]", help="A checkpoint's ID (default: the newest), then paths."),
]


def read_selection(context: typer.Context, words: list[str] | None) -> Selection:
    """Split the words into an ID and paths. The parser drops the `--`, so the entry point says what followed it."""
    words = words or []
    paths: list[str] = context.obj or []
    before_paths = words[: len(words) - len(paths)]
    if len(before_paths) > 1:
        raise UsageError(f"Unexpected argument {before_paths[1]}", "Put `--` before the paths.")
    checkpoint_id = before_paths[0] if before_paths else ""
    return Selection(checkpoint_id, paths, working_directory())
