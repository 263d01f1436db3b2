"""Restore a checkpoint on request: repair its worktree if need be, and first finish any interrupted restore."""

from dataclasses import dataclass
from typing import Protocol

from loopctl.checkpoints import history
from loopctl.checkpoints.file_versions import newest_with
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.restore import Restored, plan_restore, restore
from loopctl.checkpoints.restore_journal import Journal, read_journal
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.relative_paths import prefixes
from loopctl.operations.checkpoint_selection import Selection, current_store
from loopctl.repository import Repository
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.repair import repair


@dataclass(frozen=True)
class Request:
    """One restore to make."""

    checkpoint: Checkpoint
    paths: list[str]
    """From the top of the worktree. Empty for all."""


@dataclass(frozen=True)
class RestoreOutcome:
    worktree: str
    restored: Restored
    paths: list[str]
    typed_paths: list[str]
    """The restored paths as the user would type them to undo it."""
    dry_run: bool

    @property
    def not_restored(self) -> dict[str, str]:
        """What was asked for and did not come back. A whole checkpoint is not to blame for what it left out."""
        changes = self.restored.changes
        asked_by_name = {path: why for path, why in changes.never_saved.items() if path in self.paths}
        return asked_by_name | changes.skipped


@dataclass(frozen=True)
class RepairFirst:
    """The end of a dry run in a damaged worktree, where nothing can be compared before the repair."""

    checkpoint: Checkpoint
    diagnosis: Diagnosis


class Observer(Protocol):
    """Hears of each stage as it ends, since the user must know of it even if a later one fails."""

    def found_interrupted(self, checkpoint: Checkpoint) -> None: ...

    def cannot_finish_interrupted(self, worktree: str) -> None: ...

    def repairing(self, progress: str) -> None: ...

    def repaired(self, receipt: Receipt) -> None: ...

    def restored(self, outcome: RestoreOutcome) -> None: ...


def restore_selection(
    repo: Repository, config: Config, selection: Selection, observer: Observer, *, here: bool, dry_run: bool
) -> list[RestoreOutcome] | RepairFirst:
    """Restore into the checkpoint's own worktree, or with `here` the current one. Return each restore's outcome."""
    named = history.find_checkpoint(repo, selection.checkpoint_id) if selection.checkpoint_id else None
    store = _destination(repo, named, here=here)
    requests = _requests(store, named, selection.paths_within(store), observer)

    diagnosis = diagnose(repo, store.path)
    if not diagnosis.repairable:
        error = as_error(repo, diagnosis)
        raise LoopctlError(error.message, f"{error.hint}\nOr restore into the worktree that you are in: --here.")
    if not diagnosis.healthy:
        if dry_run:
            return RepairFirst(requests[-1].checkpoint, diagnosis)
        receipt = repair(repo, config, diagnosis, progress=observer.repairing)
        observer.repaired(receipt)
        store = WorktreeStore(repo, receipt.path)

    carry_out = plan_restore if dry_run else restore
    outcomes = []
    for request in requests:
        restored = carry_out(store, config, request.checkpoint, request.paths)
        typed_paths = [selection.as_typed(store, path) for path in request.paths]
        outcomes.append(RestoreOutcome(store.path, restored, request.paths, typed_paths, dry_run))
        observer.restored(outcomes[-1])
    return outcomes


def after_interruption(unfinished: Request, named: Checkpoint | None, paths: list[str]) -> list[Request]:
    """Return the interrupted restore, followed by the one that the user asks for if that is another."""
    asked = Request(named or unfinished.checkpoint, paths)
    if not paths or asked == unfinished:
        return [unfinished]
    return [unfinished, asked]


def _destination(repo: Repository, named: Checkpoint | None, *, here: bool) -> WorktreeStore:
    if here or named is None:
        return current_store(repo)
    return WorktreeStore(repo, history.worktree_of(repo, named))


def _requests(store: WorktreeStore, named: Checkpoint | None, paths: list[str], observer: Observer) -> list[Request]:
    """Return the restores to make, in order."""
    if named and not paths:
        return [Request(named, paths)]  # A whole checkpoint replaces whatever an interrupted restore left.
    journal = read_journal(store)
    if journal is None:
        return [Request(named, paths)] if named else _default_requests(store, paths)
    if isinstance(journal, Journal):
        unfinished = _unfinished(store, journal)
        if unfinished:
            observer.found_interrupted(unfinished.checkpoint)
            return after_interruption(unfinished, named, paths)
    if named is None:
        # The newest checkpoint is no safe guess, since a hook may have saved it from the half-restored worktree.
        raise LoopctlError(
            f"A restore in {store.path} was interrupted, and its journal is damaged or names a checkpoint that is gone",
            "Name the checkpoint to restore: `loopctl restore ID`. `loopctl checkpoints` lists them.",
        )
    observer.cannot_finish_interrupted(store.path)
    return [Request(named, paths)]


def _default_requests(store: WorktreeStore, paths: list[str]) -> list[Request]:
    """Take the newest checkpoint, and for a path that it lacks the last one that has it."""
    default = history.default_checkpoint(store)
    if not paths:
        return [Request(default, paths)]
    checkpoints = history.read_checkpoints(store.repo, store.refs)
    # One that a restore saved on the side is the last resort, as for a file that the restore then deleted.
    checkpoints.sort(key=lambda checkpoint: checkpoint.is_by_product_of_restore)
    paths_by_source: dict[Checkpoint, list[str]] = {}
    for path in paths:
        source = newest_with(store.git(), checkpoints, path) or _newest_with_repository(store, checkpoints, path)
        paths_by_source.setdefault(source or default, []).append(path)
    return [Request(source, its_paths) for source, its_paths in paths_by_source.items()]


def _newest_with_repository(store: WorktreeStore, checkpoints: list[Checkpoint], path: str) -> Checkpoint | None:
    for checkpoint in checkpoints:
        if checkpoint.has_nested_work and read_extras(store.git(), checkpoint).nested.keys() & set(prefixes(path)):
            return checkpoint
    return None


def _unfinished(store: WorktreeStore, journal: Journal) -> Request | None:
    """Return the restore that a journal describes, or None if its checkpoint is gone."""
    try:
        return Request(history.find_checkpoint(store.repo, journal.target), journal.paths)
    except history.NoSuchCheckpointError:
        return None
