"""Find a loop's work where its worktree is gone: its last commit, and what its last checkpoint holds beyond that."""

from typing import NamedTuple

from loopctl.checkpoints import history
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.objects import diff_trees
from loopctl.loops.base import tip_of
from loopctl.loops.history.not_work import is_loop_state, unchanged_loans_in
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.worktrees.furnish.origin import read_origin


class SavedWork(NamedTuple):
    tip: str
    """Empty if neither a branch nor a checkpoint knows it."""
    files: str = ""
    """A commit whose tree is the worktree as it was last saved."""
    uncommitted: tuple[str, ...] = ()
    """The paths at which that tree holds work that `tip` lacks."""


def saved_work(repo: Repository, record: Record) -> SavedWork:
    store = WorktreeStore(repo, repo.absolute(record.seen.worktree))
    tip = tip_of(repo, record.seen.branch)
    checkpoint = history.newest(store)
    if checkpoint is None or checkpoint.branch != record.seen.branch or tip not in ("", checkpoint.head):
        return SavedWork(tip)
    changed = set(diff_trees(store.git(), checkpoint.base, checkpoint.files))
    # Loops' own files are no work, and nor is a lent file that git ignores or that is as it came.
    changed -= {*read_origin(store).ignored, *unchanged_loans_in(store, checkpoint.files, changed)}
    paths = sorted(path for path in changed if not is_loop_state(repo, record, path))
    return SavedWork(checkpoint.head, checkpoint.files, tuple(paths))
