"""Let a pinned checkpoint expire."""

from dataclasses import dataclass

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.admin_files import git_dir_of, mark_birth
from loopctl.repository import Repository

_LOCK_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Unpinned:
    checkpoint: Checkpoint
    was_pinned: bool
    dry_run: bool


def unpin(repo: Repository, checkpoint_id: str, *, dry_run: bool) -> Unpinned:
    checkpoint = history.find_checkpoint(repo, checkpoint_id)
    store = WorktreeStore(repo, history.worktree_of(repo, checkpoint))
    was_pinned = checkpoint in history.pinned(repo, store.path)
    if was_pinned and not dry_run:
        with store.lock(_LOCK_WAIT_SECONDS):
            _accept_present_worktree(store)
            pins.unpin(store, checkpoint.commit)
    return Unpinned(checkpoint, was_pinned, dry_run)


def _accept_present_worktree(store: WorktreeStore) -> None:
    """Record the worktree that is there now, or its first save would find a loss and pin the checkpoint again."""
    git_dir = git_dir_of(store.repo, store.path)
    if git_dir:
        birth = mark_birth(git_dir)
        pins.meet_new_worktree(store, birth)
        store.note(birth=birth)
