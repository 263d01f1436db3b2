"""The folder in which an agent hands things in. Agents guard .git and .claude, so it lies in the temp folder."""

import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Mapping

from loopctl.loops.documents import Documents
from loopctl.loops.record import Record, loop_folder
from loopctl.loops.restore_state import saved_files
from loopctl.loops.save_state import OUTBOX
from loopctl.loops.values import slug
from loopctl.repository import Repository
from loopctl.system.text_files import MAX_BYTES

OUR_FOLDER = ".loopctl/"
"""In the outbox: what loopctl gives the agent to read."""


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
    folder, names = Documents(outbox), _names(outbox) if _is_ours(outbox) else []
    return {name: folder.read_bytes(name) for name in names if _is_small_file(os.path.join(outbox, name))}


def empty_outbox(repo: Repository, record: Record, *, filed: bool) -> None:
    """Whatever the loop did not file among its documents moves to loopctl's folder for that loop."""
    for name in _names(record.outbox) if _is_ours(record.outbox) else ():
        path = os.path.join(record.outbox, name)
        if filed and _is_small_file(path):
            os.unlink(path)
        else:
            _move_beside(path, loop_folder(repo, record.key, "outbox", slug(record.step, 80), name))


def move_handed_in(repo: Repository, record: Record, folder: str) -> None:
    """Everything that the loop's steps handed in and it did not file."""
    remove_outbox(repo, record)
    for name in _names(kept := loop_folder(repo, record.key, "outbox")):
        _move_beside(os.path.join(kept, name), os.path.join(folder, name))


def remove_outbox(repo: Repository, record: Record) -> None:
    if _is_ours(record.outbox):
        empty_outbox(repo, record, filed=False)
        shutil.rmtree(record.outbox, ignore_errors=True)


def _move_beside(source: str, target: str) -> None:
    """If the name is taken, as after a step ran twice, the file becomes `NAME.1`, `NAME.2` and so on."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    names = (f"{target}.{number}" if number else target for number in itertools.count())
    shutil.move(source, next(name for name in names if not os.path.lexists(name)))


def _names(outbox: str) -> list[str]:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(outbox) for name in names)
    return sorted(name for path in paths if not (name := os.path.relpath(path, outbox)).startswith(OUR_FOLDER))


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
