"""Bring a loop's lost state and documents back from its last checkpoint."""

import os
from typing import NamedTuple

from loopctl.checkpoints.loop_files import read_loop_files
from loopctl.errors import LoopctlError
from loopctl.loops.document_folder import Documents
from loopctl.loops.locked_editing import recorded_class, state_path
from loopctl.loops.model import Loop
from loopctl.loops.record.store import write_lock
from loopctl.loops.record.transitions import Record
from loopctl.loops.save_state import DOCUMENTS, STATE
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import TextFile


class RestoredState(NamedTuple):
    path: str
    displaced_to: str
    """The new name of the file that stood in its place, if there was one."""


def saved_files(repo: Repository, key: str, folder: str) -> dict[str, bytes]:
    """Return the loop's checkpointed DOCUMENTS or OUTBOX, by their paths in that folder."""
    prefix = f"{folder}/"
    files = read_loop_files(repo, key)
    return {name.removeprefix(prefix): data for name, data in files.items() if name.startswith(prefix)}


def has_saved_state(repo: Repository, record: Record) -> bool:
    return bool(record.key) and STATE in read_loop_files(repo, record.key)


def saved_loop(repo: Repository, record: Record) -> Loop:
    """Return the loop as last checkpointed, in memory only."""
    return _loop_from(repo, record, _saved_state(repo, record))


def recall_documents(repo: Repository, loop: Loop) -> int:
    """Fill in the missing documents, in memory only, and return how many there were."""
    if not loop.documents:
        return 0
    for name, data in saved_files(repo, loop.key, DOCUMENTS).items():
        path = os.path.join(loop.documents.folder, name)
        if path != loop.path and not os.path.lexists(path):
            loop.documents.write(name, data)
    return len(loop.documents.unwritten)


def restore_state(repo: Repository, record: Record) -> RestoredState:
    with write_lock(repo, record.key):
        state = _saved_state(repo, record)
        loop = _loop_from(repo, record, state)
        if loop.documents:
            loop.documents.flush()
        displaced_to = _keep_beside(loop.path, unless_it_holds=state)
        write_atomic(loop.path, state)
    return RestoredState(loop.path, displaced_to)


def _saved_state(repo: Repository, record: Record) -> bytes:
    files = read_loop_files(repo, record.key)
    if STATE not in files:
        raise LoopctlError(
            f"The state of {record.id} is lost, and no checkpoint holds it",
            "Begin again with `loopctl start`; `loopctl clean` forgets this loop.",
        )
    return files[STATE]


def _loop_from(repo: Repository, record: Record, state: bytes) -> Loop:
    kind = recorded_class(record)
    loop = kind(repo, repo.absolute(record.seen.home), TextFile(state_path(repo, record), state))
    recall_documents(repo, loop)
    loop.hold_at_gate(record.gate_holding(loop))
    return loop


def _keep_beside(path: str, *, unless_it_holds: bytes) -> str:
    """Copy the file to NAME.damaged and return that name, or "" if there is nothing to keep."""
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        content = file.read()
    if content == unless_it_holds:
        return ""
    folder, name = os.path.split(path)
    beside = Documents(os.path.realpath(folder))
    beside.write_keeping_old(f"{name}.damaged", content or b"\n")
    beside.flush()
    return f"{name}.damaged"
