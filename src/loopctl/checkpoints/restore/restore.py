"""Bring a checkpoint's files and index back into a live worktree. The branch never moves, and it can be undone."""

import os
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import partial

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint, Extras, read_extras
from loopctl.checkpoints.restore.apply_changes import LOCK_WAIT_SECONDS, apply_changes
from loopctl.checkpoints.restore.nested_folders import fill_missing
from loopctl.checkpoints.restore.nested_restore import RestoreInside, restore_nested
from loopctl.checkpoints.restore.plan_changes import Changes, changes_between, is_selected
from loopctl.checkpoints.restore.protect_unsaved import leave_unsaved_alone
from loopctl.checkpoints.restore.rebase_work import Carried
from loopctl.checkpoints.restore.write_files import write_files
from loopctl.checkpoints.restore_journal import Journal, discard_journal, read_journal, write_journal
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.preview import as_checkpoint, preview
from loopctl.checkpoints.save.save import save_locked
from loopctl.checkpoints.stored_format import BEFORE_RESTORE, PARTLY_RESTORED, RESTORED
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.index import clear_or_refuse_lock
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import prefixes
from loopctl.repository import Repository


@dataclass(frozen=True)
class Restored:
    checkpoint: Checkpoint
    changes: Changes
    undo: str = ""
    """The commit of the checkpoint that has the worktree as it was. A plan has none."""


@dataclass(frozen=True)
class _Safeguard:
    """The save that comes before a restore's first change."""

    now: Checkpoint
    undo: str
    """The commit of `now`, unless this restore finishes an interrupted one, which has already changed files."""


def plan_restore(store: WorktreeStore, config: Config, target: Checkpoint, paths: Sequence[str]) -> Restored:
    """Return what `restore` would do, and write nothing."""
    with preview(store, config) as snapshot:
        now = as_checkpoint(snapshot)
        _check_paths(snapshot.git, target, paths)
        changes = changes_between(snapshot.git, now, target, paths)
        changes.skipped = leave_unsaved_alone(snapshot.git, now, changes)
    restore_nested(store, target, paths, changes, _in_nested(plan_restore, config), dry_run=True)
    return Restored(target, changes)


def restore(
    store: WorktreeStore, config: Config, target: Checkpoint, paths: Sequence[str], spared: Container[str] = ()
) -> Restored:
    """Make these paths, or all if none is given, what they were at the checkpoint.

    `spared` has the absolute paths of files that stay as they are.
    """
    with store.lock(LOCK_WAIT_SECONDS):
        git = store.worktree_git()
        _check_paths(git, target, paths)
        safeguard = _begin(store, config, target, paths)
        changes = changes_between(git, safeguard.now, target, paths)
        for path in list(changes.files):
            if os.path.join(store.path, path) in spared:
                del changes.files[path]
        marks = None if changes.head_moved else _marks_within(read_extras(git, target), paths)
        changes.skipped = apply_changes(git, safeguard.now, changes, marks)
        restore_nested(
            store, target, paths, changes, _in_nested(partial(restore, spared=spared), config), dry_run=False
        )
        _end(store, config, target, whole=not paths, complete=not changes.skipped)
    return Restored(target, changes, safeguard.undo)


def apply_carried(
    store: WorktreeStore, config: Config, source: Checkpoint, extras: Extras, carried: Carried
) -> dict[str, str]:
    """Write work that was carried onto a clean worktree, as safely as `restore` would. The caller holds the lock.

    Return each path that was skipped, with the reason.
    """
    git = store.worktree_git()
    safeguard = _begin(store, config, source, paths=[])
    skipped = apply_changes(git, safeguard.now, carried, extras)
    skipped |= fill_missing(store, git, extras.nested).not_restored
    _end(store, config, source, whole=True, complete=not skipped)
    return skipped


def restore_into(repo: Repository, checkpoint_id: str, folder: str) -> None:
    """Write a checkpoint's files into an empty folder that is no worktree."""
    checkpoint = history.find_checkpoint(repo, checkpoint_id)
    os.makedirs(folder, exist_ok=True)
    if os.listdir(folder):
        raise LoopctlError(f"{folder} is not empty", "Give an empty folder.")
    git = Git(repo.common_dir, os.path.realpath(folder))
    for path, why in write_files(git, list_tree(git, checkpoint.files), read_extras(git, checkpoint).exact).items():
        raise LoopctlError(f"{path}: {why}")


def _in_nested(
    carry_out: Callable[[WorktreeStore, Config, Checkpoint, Sequence[str]], Restored], config: Config
) -> RestoreInside:
    return lambda store, target, paths: carry_out(store, config, target, paths).changes


def _check_paths(git: Git, target: Checkpoint, paths: Sequence[str]) -> None:
    nested = read_extras(git, target).nested if paths else {}
    for path in paths:
        if any(is_selected(repository, [path]) or repository in prefixes(path) for repository in nested):
            continue
        if not os.path.lexists(os.path.join(git.work_tree, path)) and not list_tree(git, target.files, path):
            hint = f"`loopctl diff --stat {target.id}` lists what differs."
            raise LoopctlError(f"{path} is in neither checkpoint {target.id} nor the worktree", hint)


def _begin(store: WorktreeStore, config: Config, target: Checkpoint, paths: Sequence[str]) -> _Safeguard:
    """Save the worktree, and then write the journal, which replaces any other restore's."""
    clear_or_refuse_lock(store.worktree_git().git_dir)
    earlier = read_journal(store)
    if isinstance(earlier, Journal) and earlier.target == target.commit:
        saved = save_locked(store, config, Occasion(PARTLY_RESTORED))
        journal = replace(earlier, paths=list(paths))
    else:
        saved = save_locked(store, config, Occasion(BEFORE_RESTORE))
        journal = Journal(target.commit, list(paths), undo=saved.commit)
    write_journal(store, journal)
    return _Safeguard(history.find_checkpoint(store.repo, saved.commit), journal.undo)


def _end(store: WorktreeStore, config: Config, target: Checkpoint, *, whole: bool, complete: bool) -> None:
    """Save the result, unpin the checkpoint if all its work is back, and only then drop the journal."""
    save_locked(store, config, Occasion(RESTORED if whole else PARTLY_RESTORED))
    if whole and complete:
        pins.unpin(store, target.commit)
    discard_journal(store)


def _marks_within(extras: Extras, paths: Sequence[str]) -> Extras:
    return replace(
        extras,
        intent_to_add=[path for path in extras.intent_to_add if is_selected(path, paths)],
        assume_unchanged=[path for path in extras.assume_unchanged if is_selected(path, paths)],
        skip_worktree=[path for path in extras.skip_worktree if is_selected(path, paths)],
    )
