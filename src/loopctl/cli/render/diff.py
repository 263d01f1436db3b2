"""What `diff` prints: git's own bytes into a pipe, and safe, coloured text on a terminal."""

import os
import sys

from loopctl.cli import output
from loopctl.cli.render.checkpoint_parts import checkpoint_json
from loopctl.operations.diff import Comparison, LoopComparison
from loopctl.repository import Repository
from loopctl.system import printable

_NOT_SHOWN_NAMED = 20


def comparison_json(comparison: Comparison | LoopComparison) -> dict[str, object]:
    keys: dict[str, object] = {
        "checkpoint": checkpoint_json(comparison.checkpoint) if comparison.checkpoint else None,
        "worktree": comparison.worktree,
        "work": comparison.shows_work,
        "files": [{"path": path, "change": change.value} for path, change in comparison.difference.files.items()],
        "diff": os.fsdecode(comparison.difference.text),
    }
    if isinstance(comparison, LoopComparison):
        not_shown = [{"path": path, "why": why} for path, why in comparison.not_compared.items()]
        keys |= {"loop": comparison.loop_id, "against": comparison.against, "not_shown": not_shown}
    return keys


def note_what_is_missing(repo: Repository, comparison: Comparison | LoopComparison) -> None:
    if isinstance(comparison, LoopComparison):
        _note_what_loop_lacks(repo, comparison)
    elif comparison.for_lack_of_worktree:
        worktree = repo.shown(comparison.worktree)
        output.note(f"{worktree} is missing or damaged, so this is the work that the checkpoint holds")


def _note_what_loop_lacks(repo: Repository, comparison: LoopComparison) -> None:
    if comparison.lacks_worktree:
        source = f"checkpoint {comparison.checkpoint.id}" if comparison.checkpoint else "its branch"
        output.note(f"{repo.shown(comparison.worktree)} is missing or damaged, so this is what {source} holds")
    for path, why in list(comparison.not_compared.items())[:_NOT_SHOWN_NAMED]:
        output.note(f"Not shown: {path} ({why})")
    if len(comparison.not_compared) > _NOT_SHOWN_NAMED:
        output.note(f"Not shown: {len(comparison.not_compared) - _NOT_SHOWN_NAMED} more, which --json lists")


def show_comparison(comparison: Comparison | LoopComparison) -> None:
    if not comparison.difference.files:
        output.note(_no_difference_line(comparison))
    elif sys.stdout.isatty():
        _show_in_colour(comparison.difference.text)
    else:
        _write_unchanged(comparison.difference.text)


def _no_difference_line(comparison: Comparison | LoopComparison) -> str:
    if isinstance(comparison, LoopComparison):
        line = f"Loop {comparison.loop_id} has no {'uncommitted work' if comparison.shows_work else 'changes'}"
        return f"{line} in {', '.join(comparison.paths)}" if comparison.paths else line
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
