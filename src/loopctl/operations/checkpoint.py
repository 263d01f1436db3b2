"""Save the current worktree because the user asks for it, or say what would be saved."""

from dataclasses import dataclass

from loopctl.checkpoints.save.preview import preview
from loopctl.checkpoints.stored_format import MANUAL
from loopctl.config import Config
from loopctl.loops.checkpoint_note import keep_note
from loopctl.loops.discovery import find_loops
from loopctl.loops.save_state import save_worktree
from loopctl.operations.checkpoint_selection import current_store
from loopctl.repository import Repository


@dataclass(frozen=True)
class SavePlan:
    worktree: str
    files: list[str]
    left_out: list[tuple[str, str]]
    """Each path that would not be saved, with the reason."""


@dataclass(frozen=True)
class SaveOutcome:
    worktree: str
    checkpoint_id: str
    created: bool
    """False when nothing changed; `checkpoint_id` is then the newest checkpoint's."""
    left_out: list[tuple[str, str]]


def checkpoint(repo: Repository, config: Config, message: str, *, dry_run: bool) -> SavePlan | SaveOutcome:
    store = current_store(repo)
    if dry_run:
        with preview(store, config) as snapshot:
            nested = [path for path, may_be_dirty in snapshot.nested_paths.items() if may_be_dirty]
            return SavePlan(store.path, sorted(snapshot.changed_paths.union(nested)), sorted(snapshot.left_out.items()))
    saved = save_worktree(repo, config, store.path, reason=MANUAL, message=message)
    if message:
        for entry in find_loops(repo):
            if entry.is_identified and entry.worktree == store.path:
                keep_note(repo, entry.record.key, message)
    return SaveOutcome(store.path, saved.id, saved.created, saved.left_out)
