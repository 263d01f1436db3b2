"""Find the uncommitted work that was thrown away last, and bring it back."""

import os
from dataclasses import dataclass, field, replace

from loopctl.checkpoints import history
from loopctl.checkpoints.losses.compare import leaves_commits_behind, loss_between, steps_between
from loopctl.checkpoints.losses.model import Loss
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.restore.bring_back import Comeback, plan_comeback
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
_SECONDS_OF_ONE_SAVE = 2


@dataclass(frozen=True)
class Found:
    store: WorktreeStore
    """That of the worktree, or of the repository inside it where the work was."""
    loss: Loss
    comeback: Comeback
    is_unsaved: bool
    """Whether no checkpoint was saved since, so that nothing says when it happened."""
    undo: str = ""
    """Once it is brought back, the commit of the checkpoint that has the worktree as it was."""


@dataclass
class UndoPlan:
    worktree: str
    newest: list[Found] = field(default_factory=list)
    """The newest loss, and what the same command took in nested repositories."""
    earlier: list[Found] = field(default_factory=list)
    commits_left_behind: dict[str, str] = field(default_factory=dict)
    """By folder, the commit that HEAD last left on no branch, since the newest loss there."""
    unreadable: list[str] = field(default_factory=list)
    """What could not be searched, and why."""


def plan_undo(repo: Repository, config: Config, wanted: str) -> UndoPlan:
    """Find what to bring back, and write nothing. `wanted` is a loop's ID, the checkpoint with the work, or empty."""
    store, holder = _resolve(repo, wanted)
    plan = UndoPlan(store.path)
    found = _losses_in(store, config, holder, plan)
    if holder and not found:
        raise LoopctlError(
            f"No work that was thrown away right after checkpoint {holder.id} is still missing",
            f"`loopctl diff {holder.id}` shows what has changed since.",
        )
    found.sort(key=lambda each: each.loss.after.time, reverse=True)
    for each in found:
        if all(_happened_together(each, other) for other in plan.newest):
            plan.newest.append(each)
        elif len(plan.earlier) < _EARLIER_LOSSES_NAMED:
            plan.earlier.append(each)
    # The outermost comes first, so that the checkpoint which it saves reverses them all.
    plan.newest.sort(key=lambda each: each.store.path)
    return plan


def apply_undo(config: Config, plan: UndoPlan) -> list[Found]:
    done = []
    for found in plan.newest:
        comeback, undo = undo_loss(found.store, config, found.loss)
        done.append(replace(found, comeback=comeback, undo=undo))
    return done


def _resolve(repo: Repository, wanted: str) -> tuple[WorktreeStore, Checkpoint | None]:
    if not wanted:
        return current_store(repo), None
    if store := store_of_loop(repo, wanted):
        return store, None
    checkpoint = history.find_checkpoint(repo, wanted)
    return WorktreeStore(repo, history.worktree_of(repo, checkpoint)), checkpoint


def _happened_together(one: Found, other: Found) -> bool:
    if one.store.path == other.store.path or one.is_unsaved != other.is_unsaved:
        return False
    if one.is_unsaved:
        return True
    seen_by_one_save = abs(one.loss.after.time - other.loss.after.time) < _SECONDS_OF_ONE_SAVE
    return seen_by_one_save and one.loss.after.after_command == other.loss.after.after_command


def _losses_in(store: WorktreeStore, config: Config, holder: Checkpoint | None, plan: UndoPlan) -> list[Found]:
    """Return the newest losses of a worktree and of each repository inside it, or only the one after `holder`."""
    with preview(store, config) as snapshot:
        found = _Search(store, snapshot.git, as_checkpoint(snapshot), plan).run(holder)
    for path in [] if holder else snapshot.nested_paths:
        folder = os.path.join(store.path, path)
        try:
            found += _losses_in(WorktreeStore(open_nested(folder), folder), config, None, plan)
        except LoopctlError as error:
            plan.unreadable.append(f"{folder}: {error.message}")
    return found


class _Search:
    """Goes back through one store's checkpoints. What it comes across besides losses goes into `plan`."""

    def __init__(self, store: WorktreeStore, git: Git, now: Checkpoint, plan: UndoPlan) -> None:
        self._store = store
        self._git = git
        self._now = now
        self._plan = plan
        self._found: list[Found] = []

    def run(self, holder: Checkpoint | None) -> list[Found]:
        saved = history.read_checkpoints(self._store.repo, self._store.refs)
        steps = list(steps_between([self._now, *saved]))
        if holder:
            steps = [(before, after) for before, after in steps if before.commit == holder.commit]
        else:
            undone = {checkpoint.undid for checkpoint in saved}
            steps = [(before, after) for before, after in steps if before.commit not in undone]
        steps_since_newest_loss = 0
        for before, after in steps:
            try:
                self._examine(before, after)
            except GitError as error:
                self._plan.unreadable.append(f"checkpoint {before.id}: {error.message}")
            steps_since_newest_loss += bool(self._found)
            if len(self._found) > _EARLIER_LOSSES_NAMED or steps_since_newest_loss > _STEPS_SEARCHED_FOR_EARLIER:
                break
        return self._found

    def _examine(self, before: Checkpoint, after: Checkpoint) -> None:
        if not self._found and leaves_commits_behind(self._git, before, after) and not self._is_rewrite(before, after):
            self._plan.commits_left_behind.setdefault(self._store.path, before.head)
        loss = loss_between(self._git, before, after)
        if not loss.is_certain:
            return
        comeback = plan_comeback(self._git, loss, self._now)
        if not comeback.is_empty:
            self._found.append(Found(self._store, loss, comeback, is_unsaved=after is self._now))

    def _is_rewrite(self, before: Checkpoint, after: Checkpoint) -> bool:
        """An amend or a rebase leaves commits behind too, but has made new ones in their place."""
        committed_at = self._git.text("log", "-1", "--no-show-signature", "--format=%ct", after.base, "--")
        return int(committed_at) > before.time and not after.follows_reset
