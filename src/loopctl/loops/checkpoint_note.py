"""The latest `checkpoint -m` note of a loop. The loop keeps its own copy, since checkpoints are dropped in time."""

import os
from contextlib import suppress

from loopctl.checkpoints.history import read_checkpoints
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.loops.model import Loop
from loopctl.loops.record.store import loop_folder
from loopctl.repository import Repository
from loopctl.system.printable import encodable
from loopctl.system.versioned_json import read_cache, write_record

_SEARCHED_IN_MAIN_CHECKOUT = 10
_ALL = 0


def keep_note(repo: Repository, key: str, note: str) -> None:
    """An empty note says that the loop has none, whatever older checkpoints of its worktree's path hold."""
    write_record(_path(repo, key), {"note": encodable(note)})


def discard_note(repo: Repository, key: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_path(repo, key))


def latest_note(loop: Loop) -> str:
    kept = read_cache(_path(loop.repo, loop.key)).get("note")
    return kept if isinstance(kept, str) else _note_on_checkpoints(loop)


def _note_on_checkpoints(loop: Loop) -> str:
    """Find a note that no loop has a copy of. Older ones in the main checkout are most likely about other work."""
    limit = _SEARCHED_IN_MAIN_CHECKOUT if loop.worktree == loop.repo.root else _ALL
    checkpoints = read_checkpoints(loop.repo, WorktreeStore(loop.repo, loop.worktree).refs, limit=limit)
    return next((checkpoint.message for checkpoint in checkpoints if checkpoint.message), "")


def _path(repo: Repository, key: str) -> str:
    return loop_folder(repo, key, "note.json")
