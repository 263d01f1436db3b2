"""Bring a checkpoint's files and index back into a live worktree. The branch never moves, and it can be undone."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint, Extras, read_extras
from loopctl.checkpoints.restore.plan_changes import Changes, changes_between, is_selected, leave_unsaved_alone
from loopctl.checkpoints.restore.rebase_work import Carried
from loopctl.checkpoints.restore.write_files import set_marks, write_files
from loopctl.checkpoints.save.preview import as_checkpoint, preview
from loopctl.checkpoints.save.private_index import copy_index
from loopctl.checkpoints.save.save import AFTER, BEFORE, PARTLY, save_locked
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.index import DRAFT, check_unlocked, index_bytes, set_entries, swap_index
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.repository import Repository
from loopctl.system.versioned_json import read_cache, write_record

_JOURNAL = "restoring.json"


@dataclass(frozen=True)
class Restored:
    checkpoint: Checkpoint
    changes: Changes
    undo: str = ""
    """The commit of the checkpoint that has the worktree as it was."""


def default_checkpoint(place: WorktreeStore) -> Checkpoint:
    """The newest, less those that a restore made on the side: with them, restoring twice would undo it."""
    for checkpoint in history.read_checkpoints(place.repo, place.refs):
        if checkpoint.reason not in (BEFORE, PARTLY):
            return checkpoint
    raise LoopctlError(f"{place.path} has no checkpoint", "`loopctl checkpoints --all` lists other worktrees'.")


def interrupted_restore(place: WorktreeStore) -> tuple[str, list[str]] | None:
    """The commit and the paths of a restore that never finished."""
    journal = read_cache(place.file(_JOURNAL))
    return (journal["target"], journal["paths"]) if journal else None


def plan_restore(place: WorktreeStore, config: Config, target: Checkpoint, paths: Sequence[str]) -> Restored:
    """Writes nothing."""
    began = time.time_ns()
    with preview(place, config) as snapshot:
        now = as_checkpoint(snapshot)
        _check_paths(snapshot.git, target, paths)
        changes = changes_between(snapshot.git, now, target, paths)
        changes.skipped = leave_unsaved_alone(snapshot.git, now, changes, began)
    return Restored(target, changes)


def restore(place: WorktreeStore, config: Config, target: Checkpoint, paths: Sequence[str]) -> Restored:
    with place.lock(wait=30):
        git = place.worktree_git()
        _check_paths(git, target, paths)
        now, undo, began = _begin(place, config, target, paths)
        changes = changes_between(git, now, target, paths)
        changes.skipped = leave_unsaved_alone(git, now, changes, began)
        _apply(git, changes, None if changes.head_moved else _marks_within(read_extras(git, target), paths))
        _end(place, config, target, whole=not paths, complete=not changes.skipped)
    return Restored(target, changes, undo)


def apply_carried(
    place: WorktreeStore, config: Config, source: Checkpoint, extras: Extras, carried: Carried
) -> dict[str, str]:
    """The same safeguards, for work that was carried onto a clean worktree. The caller holds the lock."""
    git = place.worktree_git()
    now, _, began = _begin(place, config, source, [])
    skipped = leave_unsaved_alone(git, now, carried, began)
    _apply(git, carried, extras)
    _end(place, config, source, whole=True, complete=not skipped)
    return skipped


def restore_into(repo: Repository, checkpoint_id: str, folder: str) -> None:
    """Write a checkpoint's files into an empty folder that is no worktree."""
    checkpoint = history.find_checkpoint(repo, checkpoint_id)
    os.makedirs(folder, exist_ok=True)
    if os.listdir(folder):
        raise LoopctlError(f"{folder} is not empty", "Give an empty folder.")
    git = Git(repo.common_dir, os.path.realpath(folder))
    write_files(git, list_tree(git, checkpoint.files), read_extras(git, checkpoint).exact)


def _begin(
    place: WorktreeStore, config: Config, target: Checkpoint, paths: Sequence[str]
) -> tuple[Checkpoint, str, int]:
    """Saves the worktree. Returns that checkpoint, the one that undoes the restore, and when the save began."""
    check_unlocked(place.worktree_git().git_dir)
    earlier = read_cache(place.file(_JOURNAL))
    undo = earlier.get("undo", "") if earlier.get("target") == target.commit else ""
    began = time.time_ns()
    saved = save_locked(place, config, reason=PARTLY if undo else BEFORE)
    write_record(place.file(_JOURNAL), {"target": target.commit, "paths": list(paths), "undo": undo or saved.commit})
    return history.find_checkpoint(place.repo, saved.commit), undo or saved.commit, began


def _apply(git: Git, changes: Carried, marks: Extras | None) -> None:
    write_files(git, changes.files, changes.verbatim)
    if not (changes.index or changes.conflicts or (marks and marks.has_marks)):
        return
    before = index_bytes(git.git_dir)
    copy_index(os.path.join(git.git_dir, "index"), draft := os.path.join(git.git_dir, DRAFT))
    drafting = git.using(GIT_INDEX_FILE=draft)
    set_entries(drafting, changes.index, changes.conflicts)
    if marks:
        set_marks(drafting, marks)
    swap_index(git.git_dir, before)


def _end(place: WorktreeStore, config: Config, target: Checkpoint, *, whole: bool, complete: bool) -> None:
    save_locked(place, config, reason=AFTER if whole else PARTLY)
    if whole and complete:
        pins.unpin(place, target.commit)
    place.discard(_JOURNAL)


def _marks_within(extras: Extras, paths: Sequence[str]) -> Extras:
    return replace(
        extras,
        intent_to_add=[path for path in extras.intent_to_add if is_selected(path, paths)],
        assume_unchanged=[path for path in extras.assume_unchanged if is_selected(path, paths)],
        skip_worktree=[path for path in extras.skip_worktree if is_selected(path, paths)],
    )


def _check_paths(git: Git, target: Checkpoint, paths: Sequence[str]) -> None:
    for path in paths:
        if not os.path.lexists(os.path.join(git.work_tree, path)) and not list_tree(git, target.files, path):
            hint = f"`loopctl diff --stat {target.id}` lists what differs."
            raise LoopctlError(f"{path} is in neither checkpoint {target.id} nor the worktree", hint)
