"""`loopctl diff`."""

import os
import sys
from typing import Annotated

import typer

from loopctl.checkpoints import history
from loopctl.checkpoints.restore.restore import default_checkpoint
from loopctl.checkpoints.save.preview import as_checkpoint, preview
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.cli import output
from loopctl.cli.checkpoint_arguments import CheckpointAndPaths, current_place, describe, paths_within, split_arguments
from loopctl.cli.common import JsonFlag, open_repository
from loopctl.git.plumbing import Git
from loopctl.git.worktree_files import git_dir_of
from loopctl.system import printable

EXAMPLES = ("loopctl diff", "loopctl diff 3fa9c1 --stat", "loopctl diff --work 3fa9c1 -- src/")

_CHANGES = {"A": "added", "D": "deleted"}


def command(
    context: typer.Context,
    words: CheckpointAndPaths = None,
    work: Annotated[bool, typer.Option("--work", help="Show the uncommitted work that it holds instead.")] = False,
    stat: Annotated[bool, typer.Option("--stat", help="List the files, without their lines.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what changed in a worktree since a checkpoint."""
    repo, config = open_repository()
    wanted, paths = split_arguments(context, words)
    checkpoint = history.find_checkpoint(repo, wanted) if wanted else default_checkpoint(current_place(repo))
    place = WorktreeStore(repo, history.worktree_of(repo, checkpoint))
    paths = paths_within(place, paths)
    if not work and not git_dir_of(repo, place.path):
        output.note(f"{repo.shown(place.path)} is missing or damaged, so this is the work that the checkpoint holds")
        work = True
    if work:
        files, text = _compare(place.git(), checkpoint.base, checkpoint.files, paths, stat)
    else:
        with preview(place, config) as snapshot:
            files, text = _compare(snapshot.git, checkpoint.files, as_checkpoint(snapshot).files, paths, stat)
    if as_json:
        result = {"checkpoint": describe(checkpoint), "worktree": place.path, "work": work, "files": files}
        output.emit_json({**result, "diff": os.fsdecode(text)})
    elif not files:
        output.note(f"Checkpoint {checkpoint.id} holds no such work" if work else f"No changes since {checkpoint.id}")
    elif sys.stdout.isatty():
        _show_in_colour(os.fsdecode(text).removesuffix("\n"))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text)  # Unchanged, so that `git apply` can take it.
        sys.stdout.buffer.flush()


def _compare(git: Git, old: str, new: str, paths: list[str], stat: bool) -> tuple[list[dict[str, str]], bytes]:
    def run_diff(*options: str) -> bytes:
        return git.run(
            "-c", "core.quotePath=false", "--literal-pathspecs", "diff-tree", "-r", *options, old, new, "--", *paths
        )

    fields = os.fsdecode(run_diff("--name-status", "-z")).split("\0")
    pairs = zip(fields[:-1:2], fields[1::2], strict=True)
    files = [{"path": path, "change": _CHANGES.get(letter, "modified")} for letter, path in pairs]
    # `git apply` finds a binary file's content by its full id.
    return files, run_diff("-M", "--stat" if stat else "--patch", *([] if sys.stdout.isatty() else ["--full-index"]))


def _show_in_colour(text: str) -> None:
    from rich.console import Console

    console = Console(soft_wrap=True, markup=False, highlight=False, emoji=False)
    styles = {("diff ", "+++ ", "--- "): "bold", ("@@",): "cyan", ("+",): "green", ("-",): "red"}
    for line in printable.block(text).split("\n"):
        console.out(line, style=next((styles[starts] for starts in styles if line.startswith(starts)), None))
