"""The record of a restore that is under way. One that is still there afterwards marks an interrupted restore."""

import os
from dataclasses import dataclass, field

from loopctl.checkpoints.stored_format import is_list_of_text
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.admin_files import is_object_id
from loopctl.system.versioned_json import DamagedRecordError, read_record, write_record

_FILE = "restoring.json"


@dataclass(frozen=True)
class Journal:
    target: str
    """The commit of the checkpoint that is being restored."""
    paths: list[str]
    """What is being restored of it. Empty for all."""
    undo: str
    """The commit of the checkpoint that has the worktree as it was before the first attempt."""
    unknown_keys: dict[str, object] = field(default_factory=dict)
    """What a later loopctl added, which is written back as it was."""


@dataclass(frozen=True)
class DamagedJournal:
    """A restore was interrupted, and nothing says of which checkpoint.

    This is a value and not an error, because most readers must go on: damage here may stop neither a save, nor a
    recovery, nor the restore of a checkpoint that the user names.
    """

    written_at: float


def read_journal(store: WorktreeStore) -> Journal | DamagedJournal | None:
    """Return None unless a restore is under way or was interrupted."""
    file = store.file(_FILE)
    try:
        written_at = os.path.getmtime(file)
        keys = read_record(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except DamagedRecordError:
        return DamagedJournal(written_at)
    target = keys.pop("target", None)
    paths = keys.pop("paths", None)
    undo = keys.pop("undo", None)
    if _is_commit(target) and is_list_of_text(paths) and _is_commit(undo):
        return Journal(target, paths, undo, unknown_keys=keys)
    return DamagedJournal(written_at)


def write_journal(store: WorktreeStore, journal: Journal) -> None:
    keys = {"target": journal.target, "paths": journal.paths, "undo": journal.undo}
    write_record(store.file(_FILE), {**keys, **journal.unknown_keys})


def discard_journal(store: WorktreeStore) -> None:
    store.discard(_FILE)


def _is_commit(value: object) -> bool:
    return isinstance(value, str) and is_object_id(value)
