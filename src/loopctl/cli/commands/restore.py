"""`loopctl restore`."""

import os
from typing import Annotated

import typer

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.restore.restore import Restored, default_checkpoint, interrupted_restore, plan_restore, restore
from loopctl.checkpoints.save.save import ID_LENGTH
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.cli import output
from loopctl.cli.checkpoint_arguments import (
    CheckpointAndPaths,
    current_place,
    describe,
    note_each,
    paths_within,
    split_arguments,
    start_of_paths,
    with_reasons,
)
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose
from loopctl.worktrees.repair.repair import repair

EXAMPLES = ("loopctl restore", "loopctl restore 3fa9c1", "loopctl restore 3fa9c1 -- src/app.py")


def command(
    context: typer.Context,
    words: CheckpointAndPaths = None,
    here: Annotated[bool, typer.Option("--here", help="Into this worktree, not the checkpoint's own.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Bring back a checkpoint's files and index. The present ones are saved first, so it can be undone."""
    repo, config = open_repository()
    wanted, paths = split_arguments(context, words)
    target = history.find_checkpoint(repo, wanted) if wanted else None
    place = WorktreeStore(repo, history.worktree_of(repo, target)) if target and not here else current_place(repo)
    steps = _steps(place, target, paths_within(place, paths))
    found = diagnose(repo, place.path)
    if not found.repairable:
        error = as_error(repo, found)
        raise LoopctlError(error.message, f"{error.hint}\nOr restore into the worktree that you are in: --here.")
    if dry_run and not found.healthy:
        if as_json:
            output.emit_json({"checkpoint": describe(steps[-1][0]), "repair": found.as_json(), "dry_run": True})
        else:
            output.say(f"Would {found.remedy}, since {found.summary}", f"Would then restore {steps[-1][0].id}")
        return
    if not found.healthy:
        receipt = repair(repo, config, found, progress=output.note)
        output.note(*receipt.lines())
        place = WorktreeStore(repo, receipt.path)
    _run(place, config, steps, dry_run, as_json)


def _steps(place: WorktreeStore, target: Checkpoint | None, paths: list[str]) -> list[tuple[Checkpoint, list[str]]]:
    """An interrupted restore is finished first, unless a whole checkpoint is about to replace its result."""
    pending = interrupted_restore(place)
    if pending is None or (target and not paths):
        return [(target or default_checkpoint(place), paths)]
    unfinished = history.find_checkpoint(place.repo, pending[0])
    output.note(f"The restore of checkpoint {unfinished.id} was interrupted")
    first, asked = (unfinished, pending[1]), (target or unfinished, paths)
    return [first, asked] if paths and asked != first else [first]


def _run(
    place: WorktreeStore, config: Config, steps: list[tuple[Checkpoint, list[str]]], dry_run: bool, as_json: bool
) -> None:
    for checkpoint, paths in steps:
        done = (plan_restore if dry_run else restore)(place, config, checkpoint, paths)
        if not as_json:
            _report(place, done, paths, dry_run)
    if as_json:
        files = done.changes.files
        output.emit_json(
            {
                "checkpoint": describe(done.checkpoint),
                "worktree": place.path,
                "written": sorted(path for path in files if files[path]),
                "deleted": sorted(path for path in files if not files[path]),
                "skipped": with_reasons(sorted(done.changes.skipped.items())),
                "index_restored": not done.changes.head_moved,
                "undo": done.undo[:ID_LENGTH] or None,
                "dry_run": dry_run,
            }
        )


def _report(place: WorktreeStore, done: Restored, paths: list[str], dry_run: bool) -> None:
    changes, name = done.changes, f"checkpoint {done.checkpoint.id}"
    deleted = sum(not entry for entry in changes.files.values())
    if not (changes.files or changes.index or changes.conflicts or changes.skipped):
        output.say(f"Nothing differs from {name}")
        output.note("`loopctl checkpoints` lists the others.")
    elif dry_run:
        output.say(*(f"Would {'write' if entry else 'delete'} {path}" for path, entry in sorted(changes.files.items())))
        output.say(f"Would restore {name} in {place.path}")
    else:
        output.say(f"Restored {name} in {place.path}: {len(changes.files) - deleted} written, {deleted} deleted")
        typed = [argument(os.path.relpath(os.path.join(place.path, path), start_of_paths(place))) for path in paths]
        output.say(" ".join(["To undo: loopctl restore", done.undo[:ID_LENGTH], *(["--", *typed] if paths else [])]))
    note_each("Not restored", sorted(changes.skipped.items()))
    if changes.head_moved:
        output.note("HEAD has moved since then. The branch and the index stay, so the files show as uncommitted.")
