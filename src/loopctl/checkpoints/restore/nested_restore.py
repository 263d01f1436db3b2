"""Make the repositories inside a worktree what they were at a checkpoint. As ever, no branch moves."""

import os
from collections.abc import Callable, Sequence

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.nested_copy import NestedCopy, read_copy
from loopctl.checkpoints.nested_history import add_checkpoints
from loopctl.checkpoints.restore.nested_folders import fill_missing
from loopctl.checkpoints.restore.plan_changes import Changes, is_selected
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError
from loopctl.git.nested import is_populated, open_nested

RestoreInside = Callable[[WorktreeStore, Checkpoint, Sequence[str]], Changes]
"""Restores, or plans to restore, one of a nested repository's own checkpoints."""


def restore_nested(
    store: WorktreeStore,
    target: Checkpoint,
    paths: Sequence[str],
    changes: Changes,
    restore_inside: RestoreInside,
    *,
    dry_run: bool,
) -> None:
    """Add what this does to `changes`. A repository that was made since the checkpoint stays, with its commits."""
    for path, copy_id in read_extras(store.git(), target).nested.items():
        inner_paths = [chosen.removeprefix(f"{path}/") for chosen in paths if chosen.startswith(f"{path}/")]
        if is_selected(path, paths):
            inner_paths = []
        elif not inner_paths:
            continue
        if is_populated(store.path, path):
            try:
                copy = read_copy(store.git(), copy_id)
                inside = _restore_one(store, path, copy, inner_paths, restore_inside, dry_run=dry_run)
            except LoopctlError as error:
                changes.skipped[path] = error.message
                continue
            _take_over(changes, inside, prefix=f"{path}/")
        elif dry_run:
            changes.repositories.append(path)
        else:
            report = fill_missing(store, store.worktree_git(), {path: copy_id})
            changes.repositories += report.restored
            changes.skipped |= report.not_restored


def _restore_one(
    outer: WorktreeStore, path: str, copy: NestedCopy, paths: list[str], restore_inside: RestoreInside, *, dry_run: bool
) -> Changes:
    folder = os.path.join(outer.path, path)
    store = WorktreeStore(open_nested(folder), folder)
    git = store.git()
    if not git.commit_of(copy.checkpoint):
        if dry_run:
            raise LoopctlError("its saved state is unpacked only by the restore itself")
        add_checkpoints(outer.git(), git, [copy])
    return restore_inside(store, history.checkpoint_at(git, copy.checkpoint_ref, copy.checkpoint), paths)


def _take_over(changes: Changes, inside: Changes, prefix: str) -> None:
    changes.nested_files |= {prefix + path: entry for path, entry in (inside.files | inside.nested_files).items()}
    changes.repositories += [prefix + path for path in inside.repositories]
    changes.skipped |= {prefix + path: why for path, why in inside.skipped.items()}
