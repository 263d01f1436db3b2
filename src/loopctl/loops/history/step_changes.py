"""Find what a step changed in its worktree, from the checkpoints before and after it."""

from loopctl.checkpoints.history import checkpoint_at
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.stored_format import checkpoint_ref
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError
from loopctl.git.objects import diff_trees
from loopctl.git.plumbing import Git
from loopctl.loops.history.not_work import is_loop_state, unchanged_loans
from loopctl.loops.record.transitions import Record


def changed_between(store: WorktreeStore, record: Record, before_id: str, after_id: str) -> set[str] | None:
    """Return the paths that were edited or committed, or None if a checkpoint is missing and so nothing is known."""
    if not before_id or not after_id:
        return None
    if before_id == after_id:
        return set()
    git = store.git()
    try:
        before, after = _read(store, before_id), _read(store, after_id)
        edited = set(diff_trees(git, before.files, after.files))
        changed = (edited - unchanged_loans(store, edited)) | set(diff_trees(git, before.base, after.base))
        changed |= _beyond_the_trees(git, before, after)
    except LoopctlError:
        return None
    # A tick in the plan is no work, whether loopctl made it or the agent.
    changed.discard(record.grants.plan_in_checkout)
    return {path for path in changed if not is_loop_state(store.repo, record, path)}


def _read(store: WorktreeStore, checkpoint_id: str) -> Checkpoint:
    """Read it by its commit, since in a long step its ref may have been thinned out."""
    return checkpoint_at(store.git(), checkpoint_ref(store.refs, 0), checkpoint_id)


def _beyond_the_trees(git: Git, before: Checkpoint, after: Checkpoint) -> set[str]:
    """Return the repositories inside the worktree that changed, and the new files that no checkpoint may hold."""
    old, new = read_extras(git, before), read_extras(git, after)
    nested = {path for path in old.nested.keys() | new.nested.keys() if old.nested.get(path) != new.nested.get(path)}
    return nested | (old.left_out.keys() ^ new.left_out.keys())
