"""The one way a file is written: a reader, or a crash, sees the old bytes or the new."""

import os
import stat

from loopctl.system.process_identity import identify

_SUFFIX = ".loopctl-tmp"


def write_atomic(path: str, data: bytes, *, mode: int | None = None, durable: bool = True) -> None:
    """Keeps a symlink at `path`, and the file's mode unless one is given.

    `durable=False` skips the fsyncs, for files that can be worked out again.
    """
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    os.makedirs(folder, exist_ok=True)
    if mode is None and os.path.exists(target):
        mode = stat.S_IMODE(os.stat(target).st_mode)
    sibling = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.{os.getpid()}{_SUFFIX}")
    try:
        with open(sibling, "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        os.replace(sibling, target)
    except BaseException as error:
        if os.path.lexists(sibling):
            os.unlink(sibling)
        if isinstance(error, OSError):
            error.filename = path
        raise
    if durable:
        _remove_abandoned(folder)
        sync_folder(folder)


def _remove_abandoned(folder: str) -> None:
    """A writer that was killed leaves its sibling file among the user's."""
    for name in os.listdir(folder):
        if name.endswith(_SUFFIX) and (pid := name.split(".")[-2]).isdecimal() and not identify(int(pid)):
            try:
                os.unlink(os.path.join(folder, name))
            except OSError:
                continue


def sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
