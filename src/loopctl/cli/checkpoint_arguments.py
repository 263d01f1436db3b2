"""What `checkpoint`, `checkpoints`, `diff` and `restore` share: their arguments, and how they name things."""

import os
from collections.abc import Iterable
from typing import Annotated

import typer

from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.cli import output
from loopctl.cli.common import working_directory
from loopctl.errors import LoopctlError, UsageError
from loopctl.repository import Repository, is_inside

_NAMES_SHOWN = 20

CheckpointAndPaths = Annotated[
    list[str] | None,
    typer.Argument(metavar="[CHECKPOINT] [-- PATH...]", help="A checkpoint's ID (default: the newest), then paths."),
]


def current_place(repo: Repository) -> WorktreeStore:
    if repo.checkout is None:
        raise LoopctlError("This folder is in no worktree", "Change into one, or run `loopctl -C DIR ...`.")
    return WorktreeStore(repo, repo.checkout)


def split_arguments(context: typer.Context, words: list[str] | None) -> tuple[str, list[str]]:
    """The ID, or "", and the paths. The parser drops the `--`, so the entry point says what followed it."""
    paths: list[str] = context.obj or []
    before = (words or [])[: len(words or []) - len(paths)]
    if len(before) > 1:
        raise UsageError(f"Unexpected argument {before[1]}", "Put `--` before the paths.")
    return next(iter(before), ""), paths


def start_of_paths(place: WorktreeStore) -> str:
    """The top of the worktree, unless the user stands inside it."""
    return os.path.realpath(working_directory()) if place.repo.checkout == place.path else place.path


def paths_within(place: WorktreeStore, paths: list[str]) -> list[str]:
    """From the top of the worktree."""
    start = start_of_paths(place)
    relative = []
    for path in paths:
        folder, name = os.path.split(os.path.normpath(os.path.join(start, path)))
        if not path or not is_inside(full := os.path.join(os.path.realpath(folder), name), place.path):
            raise UsageError(f"`{path}` is outside {place.path}", "Give paths inside the worktree.")
        relative.append(os.path.relpath(full, place.path))
    return relative


def describe(checkpoint: Checkpoint) -> dict[str, object]:
    fields = ("id", "commit", "time", "branch", "head", "reason", "message", "changes")
    return {name: getattr(checkpoint, name) for name in fields}


def with_reasons(named: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"path": path, "why": why} for path, why in named]


def note_each(label: str, named: list[tuple[str, str]]) -> None:
    output.note(*(f"{label}: {path} ({why})" for path, why in named[:_NAMES_SHOWN]))
    if len(named) > _NAMES_SHOWN:
        output.note(f"{label}: {len(named) - _NAMES_SHOWN} more, which --json lists")
