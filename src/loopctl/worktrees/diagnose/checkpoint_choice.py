"""Choose the checkpoint whose work a recreated worktree should get."""

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.worktree_store import WorktreeStore, known_stores


def checkpoint_for(store: WorktreeStore, branch: str) -> Checkpoint | None:
    """Return this path's newest checkpoint, or if that is of another branch, the branch's newest unclaimed one."""
    newest = history.newest(store)
    if newest and branch in ("", newest.branch):
        return newest
    if not branch:
        return None
    candidates = history.pinned(store.repo, store.path) + _newest_of_unlisted_worktrees(store)
    on_branch = [checkpoint for checkpoint in candidates if checkpoint.branch == branch]
    return max(on_branch, key=lambda checkpoint: checkpoint.time, default=None)


def _newest_of_unlisted_worktrees(store: WorktreeStore) -> list[Checkpoint]:
    """Return the last checkpoint of each other worktree that git has forgotten."""
    repo = store.repo
    taken = {repo.root, store.path, *repo.linked_worktrees()}
    checkpoints = []
    for other in known_stores(repo):
        if other.path not in taken and (newest := history.newest(other)):
            checkpoints.append(newest)
    return checkpoints
