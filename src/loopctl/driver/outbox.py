"""The folder in which an agent hands things in. Agents guard .git and .claude, so it lies in the temp folder."""

import os
import shutil
import stat
import tempfile
from collections.abc import Mapping

from loopctl.loops.document_folder import Documents
from loopctl.loops.record.store import loop_folder
from loopctl.loops.record.transitions import Record
from loopctl.loops.restore_state import saved_files
from loopctl.loops.save_state import OUTBOX
from loopctl.loops.untrusted_values import slug
from loopctl.repository import Repository
from loopctl.system.text_files import MAX_BYTES

_GIVEN_TO_AGENT = ".loopctl/"
"""The part of the outbox in which loopctl puts things for the agent to read. It is never taken as handed in."""


def ensure_outbox(repo: Repository, record: Record) -> None:
    """Make the outbox if it is missing, as after a reboot. An unfinished step's drafts come back from a checkpoint."""
    if _is_ours(record.local.outbox):
        return
    record.use_outbox(os.path.realpath(tempfile.mkdtemp(prefix="loopctl-")))
    if record.progress.step:
        _write(record.local.outbox, saved_files(repo, record.key, OUTBOX))


def give_to_agent(record: Record, texts: Mapping[str, str]) -> None:
    """Write texts that are too long for a prompt, each to its `given_path`."""
    files = {_GIVEN_TO_AGENT + name: text.encode("utf-8", "backslashreplace") for name, text in texts.items()}
    _write(record.local.outbox, files)


def given_path(outbox: str, name: str) -> str:
    return os.path.join(outbox, _GIVEN_TO_AGENT, name)


def read_outbox(outbox: str) -> dict[str, bytes]:
    """Return what was handed in. Only regular files count, since a link could lead anywhere."""
    folder = Documents(outbox)
    names = [name for name in _handed_in(outbox) if _is_small_file(os.path.join(outbox, name))]
    return {name: folder.read_bytes(name) for name in names}


def empty_outbox(repo: Repository, record: Record, *, filed: bool) -> None:
    """Move what was handed in to loopctl's folder for the loop, except what the loop `filed` among its documents."""
    kept_in = loop_folder(repo, record.key, "outbox", slug(record.progress.step, 80))
    for name in _handed_in(record.local.outbox):
        path = os.path.join(record.local.outbox, name)
        if filed and _is_small_file(path):
            os.unlink(path)
        else:
            _move_without_overwriting(path, os.path.join(kept_in, name))


def remove_outbox(repo: Repository, record: Record) -> None:
    if _is_ours(record.local.outbox):
        empty_outbox(repo, record, filed=False)
        shutil.rmtree(record.local.outbox, ignore_errors=True)


def move_all_handed_in(repo: Repository, record: Record, folder: str) -> None:
    """Move to `folder` everything that any of the loop's steps handed in and the loop did not file."""
    remove_outbox(repo, record)
    kept_in = loop_folder(repo, record.key, "outbox")
    for name in _files_below(kept_in):
        _move_without_overwriting(os.path.join(kept_in, name), os.path.join(folder, name))


def _write(outbox: str, files: Mapping[str, bytes]) -> None:
    folder = Documents(outbox)
    for name, data in files.items():
        folder.write(name, data)
    folder.flush()


def _move_without_overwriting(source: str, target: str) -> None:
    """If the name is taken, as after a step ran twice, the file becomes `NAME.1`, `NAME.2` and so on."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    free_name = target
    number = 0
    while os.path.lexists(free_name):
        number += 1
        free_name = f"{target}.{number}"
    shutil.move(source, free_name)


def _handed_in(outbox: str) -> list[str]:
    if not _is_ours(outbox):
        return []
    return [name for name in _files_below(outbox) if not name.startswith(_GIVEN_TO_AGENT)]


def _files_below(folder: str) -> list[str]:
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return sorted(os.path.relpath(path, folder) for path in paths)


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
