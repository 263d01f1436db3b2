"""Find a loop's work where its worktree is gone: its last commit, and what its last checkpoint holds beyond that."""

import hashlib
import os
from typing import NamedTuple

from loopctl.checkpoints import history
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.objects import diff_trees
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of, is_regular
from loopctl.loops.base import tip_of
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.worktrees.furnish.origin import Origin, read_origin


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
    git = store.git()
    origin = read_origin(store)
    changes = diff_trees(git, checkpoint.base, checkpoint.files)
    paths = [path for path, (_, saved) in changes.items() if _is_work_to_commit(git, origin, path, saved)]
    return SavedWork(checkpoint.head, checkpoint.files, tuple(sorted(paths)))


def _is_work_to_commit(git: Git, origin: Origin, path: str, saved_entry: str) -> bool:
    """Loops' own files are not, nor is a lent file that git ignores or that is as it came."""
    if path.startswith(".claude/") or path in origin.ignored:
        return False
    if path not in origin.lent or not saved_entry:
        return True
    content = git.run("cat-file", "blob", id_of(saved_entry))
    digest = hashlib.sha256(content).hexdigest() if is_regular(saved_entry) else f"link to {os.fsdecode(content)}"
    return digest != origin.lent[path]
