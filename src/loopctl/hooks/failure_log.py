"""Log what goes wrong in hooks, for `status` and `doctor` to show, since a hook itself never fails."""

import os
import time

from loopctl.errors import LoopctlError
from loopctl.repository import Repository
from loopctl.system import printable

_LOG = "hooks.log"
_OLD_LOG = "hooks.log.old"
_SHIM_FAILURE = "hook-failure"
"""The shims write one line here when Python didn't get as far as the log."""
LOG_FILES = (_LOG, _OLD_LOG, _SHIM_FAILURE)

_MAX_LOG_BYTES = 64 * 1024
_MAX_LINE = 600
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
_RECENT_SECONDS = 24 * 3600


def log_failure(data_folder: str, hook: str, cause: BaseException | str) -> None:
    text = f"{_stamp(time.time())} {hook}: {_describe(cause)}"
    entry = printable.line(text[:_MAX_LINE])
    path = os.path.join(data_folder, _LOG)
    try:
        if os.path.exists(path) and os.path.getsize(path) > _MAX_LOG_BYTES:
            os.replace(path, os.path.join(data_folder, _OLD_LOG))
        with open(path, "ab") as log:
            log.write(f"{entry}\n".encode())
    except OSError:
        # On a full disk the agent's own record of the hook is the only place left.
        os.write(2, f"loopctl: {entry}\n".encode())


def recent_failures(repo: Repository) -> list[str]:
    """Return the failures of the last 24 hours, oldest first. Each starts with its time."""
    entries = _read_lines(repo.data(_OLD_LOG)) + _read_lines(repo.data(_LOG)) + _shim_failures(repo)
    since = _stamp(time.time() - _RECENT_SECONDS)
    recent = [entry for entry in entries if _starts_with_a_year(entry) and _stamp_of(entry) >= since]
    return sorted(recent, key=_stamp_of)


def _shim_failures(repo: Repository) -> list[str]:
    """Date the shims' line by its file, since a shell can't tell the time without a process."""
    path = repo.data(_SHIM_FAILURE)
    try:
        written = _stamp(os.path.getmtime(path))
    except OSError:
        return []
    return [f"{written} {line}" for line in _read_lines(path)]


def _describe(cause: BaseException | str) -> str:
    if isinstance(cause, str | LoopctlError | OSError):
        return str(cause)
    return f"{type(cause).__name__}: {cause}"


def _stamp(seconds: float) -> str:
    return time.strftime(_TIME_FORMAT, time.gmtime(seconds))


def _stamp_of(entry: str) -> str:
    stamp, _, _ = entry.partition(" ")
    return stamp


def _starts_with_a_year(entry: str) -> bool:
    return entry[:4].isdecimal()


def _read_lines(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return file.read(2 * _MAX_LOG_BYTES).decode(errors="replace").splitlines()
    except OSError:
        return []
