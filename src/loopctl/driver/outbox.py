"""The folder in which an agent hands things in. Agents guard .git and .claude, so it lies in the temp folder."""

import os
import shutil
import stat
import tempfile
from collections.abc import Mapping

from loopctl.loops.checkpointing import OUTBOX
from loopctl.loops.documents import Documents
from loopctl.loops.record import Record, loop_folder
from loopctl.loops.revival import saved_files
from loopctl.loops.values import slug
from loopctl.repository import Repository
from loopctl.textfile import MAX_BYTES


def ensure_outbox(repo: Repository, record: Record) -> None:
    """A reboot empties the temp folder; an unfinished step's drafts then come back from the last checkpoint."""
    if not _is_ours(record.outbox):
        record.outbox = os.path.realpath(tempfile.mkdtemp(prefix="loopctl-"))
        if record.step:
            put(record.outbox, saved_files(repo, record.key, OUTBOX))


def put(outbox: str, files: Mapping[str, bytes]) -> None:
    folder = Documents(outbox)
    for name, data in files.items():
        folder.write(name, data)
    folder.flush()


def read_outbox(outbox: str) -> dict[str, bytes]:
    """Regular files only: a link could lead anywhere."""
    folder = Documents(outbox)
    return {name: folder.read_bytes(name) for name in _names(outbox) if _is_small_file(os.path.join(outbox, name))}


def empty_outbox(repo: Repository, record: Record, *, filed: bool) -> None:
    """Whatever the loop did not file among its documents moves to loopctl's folder for that loop."""
    for name in _names(record.outbox):
        path = os.path.join(record.outbox, name)
        if filed and _is_small_file(path):
            os.unlink(path)
        else:
            kept = loop_folder(repo, record.key, "outbox", slug(record.step, 80), name)
            os.makedirs(os.path.dirname(kept), exist_ok=True)
            shutil.move(path, kept)


def remove_outbox(repo: Repository, record: Record) -> None:
    if _is_ours(record.outbox):
        empty_outbox(repo, record, filed=False)
        shutil.rmtree(record.outbox, ignore_errors=True)


def _names(outbox: str) -> list[str]:
    """Names that start with a dot are loopctl's own."""
    if not _is_ours(outbox):
        return []
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(outbox) for name in names)
    return sorted(name for path in paths if not (name := os.path.relpath(path, outbox)).startswith("."))


def _is_small_file(path: str) -> bool:
    status = os.lstat(path)
    return stat.S_ISREG(status.st_mode) and status.st_size <= MAX_BYTES


def _is_ours(outbox: str) -> bool:
    """After a reboot anyone may have made a folder of that name."""
    try:
        status = os.lstat(outbox)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
