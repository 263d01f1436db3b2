"""Find the uncommitted work that was thrown away last, and bring it back."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from loopctl.checkpoints import history
from loopctl.checkpoints.losses.compare import Loss, loss_between, steps_between
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.restore.bring_back import Comeback, plan_comeback
from loopctl.checkpoints.restore.protect_unsaved import leave_unsaved_alone
from loopctl.checkpoints.restore.undo_loss import undo_loss
from loopctl.checkpoints.save.preview import as_checkpoint, preview
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.nested import open_nested
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.operations.checkpoint_selection import current_store, store_of_loop
from loopctl.repository import Repository

_EARLIER_LOSSES_NAMED = 3
_STEPS_SEARCHED_FOR_EARLIER = 30


@dataclass(frozen=True)
class Found:
    store: WorktreeStore
    """That of the worktree, or of the repository inside it where the work was."""
    loss: Loss
    comeback: Comeback
    is_unsaved: bool
    """Whether no checkpoint was saved since, so that nothing says when it happened."""


@dataclass(frozen=True)
class UndoPlan:
    worktree: str
    found: Found | None
    earlier: list[Found]
    """A few losses before that one."""


@dataclass(frozen=True)
class Undone:
    found: Found
    undo: str
    """The commit of the checkpoint that has the worktree as it was."""


def plan_undo(repo: Repository, config: Config, wanted: str) -> UndoPlan:
    """Find what to bring back, and write nothing. `wanted` is a loop's ID, the checkpoint with the work, or empty."""
    store, holder = _resolve(repo, wanted)
    found = _losses_in(store, config, holder)
    found.sort(key=lambda each: (each.loss.after.time, each.loss.before.time), reverse=True)
    if holder and not found:
        raise LoopctlError(
            f"No work that was thrown away right after checkpoint {holder.id} is still missing",
            f"`loopctl diff {holder.id}` shows what has changed since.",
        )
    return UndoPlan(store.path, found[0] if found else None, found[1 : 1 + _EARLIER_LOSSES_NAMED])


def apply_undo(config: Config, found: Found) -> Undone:
    comeback, undo = undo_loss(found.store, config, found.loss)
    return Undone(Found(found.store, found.loss, comeback, found.is_unsaved), undo)


def _resolve(repo: Repository, wanted: str) -> tuple[WorktreeStore, Checkpoint | None]:
    if not wanted:
        return current_store(repo), None
    if store := store_of_loop(repo, wanted):
        return store, None
    checkpoint = history.find_checkpoint(repo, wanted)
    return WorktreeStore(repo, history.worktree_of(repo, checkpoint)), checkpoint


def _losses_in(store: WorktreeStore, config: Config, holder: Checkpoint | None) -> list[Found]:
    """Return the newest losses of a worktree and of each repository inside it, or only the one after `holder`."""
    saved = history.read_checkpoints(store.repo, store.refs)
    with preview(store, config) as snapshot:
        now = as_checkpoint(snapshot)
        nested_paths = [] if holder else list(snapshot.nested_paths)
        found = []
        for loss, comeback in _newest_losses(snapshot.git, [now, *saved], holder):
            comeback.skipped |= leave_unsaved_alone(snapshot.git, now, comeback)
            found.append(Found(store, loss, comeback, is_unsaved=loss.after is now))
    for path in nested_paths:
        folder = os.path.join(store.path, path)
        # A repository that is broken has no work to compare, and must not keep the rest from coming back.
        with suppress(LoopctlError):
            found += _losses_in(WorktreeStore(open_nested(folder), folder), config, holder=None)
    return found


def _newest_losses(
    git: Git, checkpoints: list[Checkpoint], holder: Checkpoint | None
) -> Iterator[tuple[Loss, Comeback]]:
    """Yield the newest loss that still stands, and those shortly before it. The first checkpoint is the present."""
    undone = {checkpoint.undid for checkpoint in checkpoints}
    steps_left = len(checkpoints)
    losses_left = 1 + _EARLIER_LOSSES_NAMED
    for before, after in steps_between(checkpoints):
        is_wanted = before.commit == holder.commit if holder else before.commit not in undone
        if not is_wanted:
            continue
        if outcome := _still_standing(git, before, after, now=checkpoints[0]):
            yield outcome
            losses_left -= 1
            steps_left = min(steps_left, _STEPS_SEARCHED_FOR_EARLIER)
        steps_left -= 1
        if not losses_left or not steps_left:
            return


def _still_standing(git: Git, before: Checkpoint, after: Checkpoint, now: Checkpoint) -> tuple[Loss, Comeback] | None:
    try:
        loss = loss_between(git, before, after)
    except GitError:
        return None  # One of the two is damaged, which must not hide the losses before it.
    if not loss.is_certain:
        return None
    comeback = plan_comeback(git, loss, now)
    return None if comeback.is_empty else (loss, comeback)
