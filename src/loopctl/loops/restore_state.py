"""Bringing a loop's lost state and documents back from its last checkpoint."""

import os

from loopctl.checkpoints.loop_files import read_loop_files
from loopctl.errors import LoopctlError
from loopctl.loops.documents import Documents
from loopctl.loops.editing import state_path
from loopctl.loops.formats.registry import loop_class
from loopctl.loops.model import Loop
from loopctl.loops.record import Record, write_lock
from loopctl.loops.save_state import DOCUMENTS, STATE
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import TextFile


def saved_files(repo: Repository, key: str, folder: str) -> dict[str, bytes]:
    prefix = f"{folder}/"
    return {name[len(prefix) :]: data for name, data in read_loop_files(repo, key).items() if name.startswith(prefix)}


def has_saved_state(repo: Repository, record: Record) -> bool:
    return bool(record.key) and STATE in read_loop_files(repo, record.key)


def saved_loop(repo: Repository, record: Record) -> Loop:
    """The loop as last checkpointed, in memory only."""
    if (data := read_loop_files(repo, record.key).get(STATE)) is None:
        raise LoopctlError(
            f"The state of {record.id} is lost, and no checkpoint holds it",
            "Begin again with `loopctl start`; `loopctl clean` forgets this loop.",
        )
    loop = loop_class(record.format)(repo, repo.absolute(record.home), TextFile(state_path(repo, record), data))
    recall_documents(repo, loop)
    return loop


def recall_documents(repo: Repository, loop: Loop) -> int:
    """Fill in, unsaved, the documents that are missing. Returns how many."""
    if not (documents := loop.documents):
        return 0
    for name, data in saved_files(repo, loop.key, DOCUMENTS).items():
        path = os.path.join(documents.folder, name)
        if path != loop.path and not os.path.lexists(path):
            documents.write(name, data)
    return len(documents.unwritten)


def revive_state(repo: Repository, record: Record) -> str:
    """Returns what to tell the user. Whatever stood in the file's place is kept beside it."""
    with write_lock(repo, record.key):
        loop = saved_loop(repo, record)
        data = read_loop_files(repo, record.key)[STATE]
        if loop.documents:
            loop.documents.flush()
        folder, name = os.path.split(loop.path)
        kept = ""
        if os.path.isfile(loop.path):
            with open(loop.path, "rb") as file:
                displaced = file.read()
            if displaced != data:
                beside = Documents(os.path.realpath(folder))
                beside.write_keeping_old(f"{name}.damaged", displaced or b"\n")
                beside.flush()
                kept = f"; the file that stood there is now {name}.damaged"
        write_atomic(loop.path, data)
    return f"Restored {repo.shown(loop.path)} from the last checkpoint{kept}"
