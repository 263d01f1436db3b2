"""List checkpoints, each with its worktree and with what keeps it from expiring."""

from dataclasses import dataclass

from loopctl.checkpoints import history
from loopctl.checkpoints.file_versions import changing
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.restore_journal import DamagedJournal, Journal, read_journal
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError, UsageError
from loopctl.git.nested import repository_around
from loopctl.operations.checkpoint_selection import Selection, current_store, store_of_loop
from loopctl.repository import Repository
from loopctl.system.printable import argument


@dataclass(frozen=True)
class ListedCheckpoint:
    checkpoint: Checkpoint
    worktree: str
    pinned: bool
    restore_interrupted: bool
    changed_paths: dict[str, bool]
    """The files that were asked about and that changed in it, each with whether it has the file."""


@dataclass(frozen=True)
class Listing:
    checkpoints: list[ListedCheckpoint]
    """The newest comes first."""
    of_all_worktrees: bool
    of_paths: bool
    with_damaged_journal: list[str]
    """The worktrees in which a restore was interrupted, and nothing says of which checkpoint."""


def list_checkpoints(repo: Repository, selection: Selection, *, everywhere: bool) -> Listing:
    """List the checkpoints of a loop's worktree, of the current one, or of all if asked to or if the user is in none.

    The selection's ID is a loop's here. With paths, only the checkpoints in which those changed are listed.
    """
    loop_id = selection.checkpoint_id
    if loop_id and everywhere:
        raise UsageError("--all takes no loop", "Give one or the other.")
    of_all_worktrees = everywhere or (repo.checkout is None and not loop_id)
    if of_all_worktrees:
        checkpoints = history.read_checkpoints(repo)
    else:
        checkpoints = history.read_checkpoints(repo, _store(repo, loop_id).refs)
    changes = {}
    if selection.paths:
        store = _store(repo, loop_id)
        changes = changing(store.git(), checkpoints, _paths(store, selection))
        checkpoints = [checkpoint for checkpoint in checkpoints if checkpoint.commit in changes]
    return _listing(repo, checkpoints, changes, of_all_worktrees=of_all_worktrees, of_paths=bool(selection.paths))


def _store(repo: Repository, loop_id: str) -> WorktreeStore:
    if not loop_id:
        return current_store(repo)
    if store := store_of_loop(repo, loop_id, by_prefix=True):
        return store
    raise LoopctlError(f"No loop is called {loop_id}", "`loopctl status` lists them. Put `--` before a path.")


def _paths(store: WorktreeStore, selection: Selection) -> list[str]:
    paths = selection.paths_within(store)
    for path in paths:
        if nested := repository_around(store.path, path):
            folder = argument(selection.as_typed(store, nested))
            raise UsageError(f"{path} is in a repository of its own", f"Ask there: `loopctl -C {folder} checkpoints`.")
    return paths


def _listing(
    repo: Repository,
    checkpoints: list[Checkpoint],
    changes: dict[str, dict[str, bool]],
    *,
    of_all_worktrees: bool,
    of_paths: bool,
) -> Listing:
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
            changed_paths=changes.get(checkpoint.commit, {}),
        )
        for checkpoint in checkpoints
    ]
    damaged = [path for path, journal in journals.items() if isinstance(journal, DamagedJournal)]
    return Listing(listed, of_all_worktrees, of_paths, damaged)
