"""Write a file so that a reader, or a crash, sees either the old bytes or the new."""

import fcntl
import os
import stat
import sys

from loopctl.system.process_identity import identify

DRAFT_SUFFIX = ".loopctl-tmp"
"""Ends the name of the file that is written beside its target and then renamed: `.NAME.RANDOM.PID.loopctl-tmp`."""


def write_atomic(path: str, data: bytes, *, mode: int | None = None, durable: bool = True) -> None:
    """Replace the file's content. A symlink at `path` stays, and so does the file's mode unless one is given.

    `durable=False` doesn't wait for the disk, which suits a cache.
    """
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    os.makedirs(folder, exist_ok=True)
    if mode is None and os.path.exists(target):
        mode = stat.S_IMODE(os.stat(target).st_mode)
    draft = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.{os.getpid()}{DRAFT_SUFFIX}")
    try:
        _write_new_file(draft, data, mode, durable)
        os.replace(draft, target)
    except BaseException as error:
        if os.path.lexists(draft):
            os.unlink(draft)
        if isinstance(error, OSError):
            error.filename = path  # The draft's name would mean nothing to the user.
        raise
    if durable:
        remove_abandoned_drafts(folder)
        sync_folder(folder)


def sync_folder(folder: str) -> None:
    """Wait until the renames in this folder have reached the disk, and the disk has flushed its own cache."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync_file(descriptor)
    finally:
        os.close(descriptor)


def sync_file(descriptor: int) -> None:
    """Wait until what was written has reached the disk, and the disk has flushed its own cache."""
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # There, fsync stops at the disk's cache.
            return
        except OSError:
            pass  # Not every file system has it, network shares above all.
    os.fsync(descriptor)


def _write_new_file(path: str, data: bytes, mode: int | None, durable: bool) -> None:
    with open(path, "xb") as file:
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        file.write(data)
        file.flush()
        if durable:
            sync_file(file.fileno())


def remove_abandoned_drafts(folder: str) -> None:
    """Remove the drafts that killed writers left among the user's files."""
    for name in os.listdir(folder):
        if not name.endswith(DRAFT_SUFFIX):
            continue
        writer = name.removesuffix(DRAFT_SUFFIX).rpartition(".")[2]
        if writer.isdecimal() and not identify(int(writer)):
            try:
                os.unlink(os.path.join(folder, name))
            except OSError:
                continue
