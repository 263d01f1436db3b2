"""What `diff` prints: git's own bytes into a pipe, and safe, coloured text on a terminal."""

import os
import sys

from loopctl.cli import output
from loopctl.cli.render.checkpoint_parts import checkpoint_json
from loopctl.operations.diff import Comparison
from loopctl.repository import Repository
from loopctl.system import printable


def comparison_json(comparison: Comparison) -> dict[str, object]:
    return {
        "checkpoint": checkpoint_json(comparison.checkpoint),
        "worktree": comparison.worktree,
        "work": comparison.shows_work,
        "files": [{"path": path, "change": change.value} for path, change in comparison.difference.files.items()],
        "diff": os.fsdecode(comparison.difference.text),
    }


def note_lack_of_worktree(repo: Repository, comparison: Comparison) -> None:
    if comparison.for_lack_of_worktree:
        worktree = repo.shown(comparison.worktree)
        output.note(f"{worktree} is missing or damaged, so this is the work that the checkpoint holds")


def show_comparison(comparison: Comparison) -> None:
    if not comparison.difference.files:
        output.note(_no_difference_line(comparison))
    elif sys.stdout.isatty():
        _show_in_colour(comparison.difference.text)
    else:
        _write_unchanged(comparison.difference.text)


def _no_difference_line(comparison: Comparison) -> str:
    if comparison.shows_work:
        return f"Checkpoint {comparison.checkpoint.id} holds no such work"
    return f"No changes since {comparison.checkpoint.id}"


def _write_unchanged(text: bytes) -> None:
    """Write the very bytes, so that `git apply` can take them."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()


def _show_in_colour(text: bytes) -> None:
    from rich.console import Console

    console = Console(soft_wrap=True, markup=False, highlight=False, emoji=False)
    for line in printable.block(os.fsdecode(text).removesuffix("\n")).split("\n"):
        console.out(line, style=_style_of(line))


def _style_of(line: str) -> str | None:
    if line.startswith(("diff ", "+++ ", "--- ")):
        return "bold"
    if line.startswith("@@"):
        return "cyan"
    if line.startswith("+"):
        return "green"
    if line.startswith("-"):
        return "red"
    return None
