"""List checkpoints, each with its worktree and with what keeps it from expiring."""

from dataclasses import dataclass

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.restore_journal import DamagedJournal, Journal, read_journal
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.repository import Repository


@dataclass(frozen=True)
class ListedCheckpoint:
    checkpoint: Checkpoint
    worktree: str
    pinned: bool
    restore_interrupted: bool


@dataclass(frozen=True)
class Listing:
    checkpoints: list[ListedCheckpoint]
    """The newest comes first."""
    of_all_worktrees: bool
    with_damaged_journal: list[str]
    """The worktrees in which a restore was interrupted, and nothing says of which checkpoint."""


def list_checkpoints(repo: Repository, *, everywhere: bool) -> Listing:
    """List the current worktree's checkpoints, or every worktree's if asked to or if the user stands in none."""
    if everywhere or repo.checkout is None:
        return _listing(repo, history.read_checkpoints(repo), of_all_worktrees=True)
    refs = WorktreeStore(repo, repo.checkout).refs
    return _listing(repo, history.read_checkpoints(repo, refs), of_all_worktrees=False)


def _listing(repo: Repository, checkpoints: list[Checkpoint], *, of_all_worktrees: bool) -> Listing:
    one_for_each_key = {checkpoint.key: checkpoint for checkpoint in checkpoints}
    worktrees = {key: history.worktree_of(repo, checkpoint) for key, checkpoint in one_for_each_key.items()}
    pinned = {checkpoint.commit for path in worktrees.values() for checkpoint in history.pinned(repo, path)}
    journals = {path: read_journal(WorktreeStore(repo, path)) for path in worktrees.values()}
    being_restored = {journal.target for journal in journals.values() if isinstance(journal, Journal)}
    listed = [
        ListedCheckpoint(
            checkpoint=checkpoint,
            worktree=worktrees[checkpoint.key],
            pinned=checkpoint.commit in pinned,
            restore_interrupted=checkpoint.commit in being_restored,
        )
        for checkpoint in checkpoints
    ]
    damaged = [path for path, journal in journals.items() if isinstance(journal, DamagedJournal)]
    return Listing(listed, of_all_worktrees, damaged)
