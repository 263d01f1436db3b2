"""Notice that many files were deleted between two saves."""

import os

from loopctl.checkpoints.deletions import are_many, not_moved
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.program import GitError


class Tally:
    """Which files a worktree had at one save, as far as they differed from HEAD."""

    def __init__(self, *, present: list[str], deleted: list[str], files: int) -> None:
        self.present = present
        """The new and the changed files."""
        self.deleted = deleted
        self.files = files
        """How many files there were in all, the unchanged ones too."""


def tally_of_snapshot(snapshot: Snapshot) -> Tally:
    changes = snapshot.status.staged | snapshot.tracked | snapshot.untracked
    return _tally(changes, files=snapshot.index.facts.files + len(snapshot.untracked))


def tally_of_newest(store: WorktreeStore) -> Tally | None:
    """Work out the last save's tally again from its checkpoint, which takes three processes."""
    from loopctl.checkpoints.history import newest
    from loopctl.git.objects import diff_trees, list_tree

    last = newest(store)
    if last is None:
        return None
    try:
        delta = diff_trees(store.git(), last.base, last.files)
        files = list_tree(store.git(), last.files)
    except GitError:
        return None  # The crash that damaged the cache may have damaged the checkpoint too, and the save must go on.
    return _tally({path: entry for path, (_, entry) in delta.items()}, files=len(files))


def is_mass_deletion(worktree: str, before: Tally, now: Tally) -> bool:
    """Tell whether many files went. One that was committed or moved has not gone."""
    gone = set(now.deleted).difference(before.deleted)
    for path in set(before.present).difference(now.present):
        if not os.path.lexists(os.path.join(worktree, path)):
            gone.add(path)
    new = set(now.present).difference(before.present)
    return are_many(len(not_moved(dict.fromkeys(gone, ""), dict.fromkeys(new, ""))), among=before.files)


def _tally(changes: dict[str, str], files: int) -> Tally:
    return Tally(
        present=[path for path, entry in changes.items() if entry],
        deleted=[path for path, entry in changes.items() if not entry],
        files=files,
    )
