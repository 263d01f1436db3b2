"""Hooks never fail, so their failures are written here, for `status` and `doctor` to show."""

import os
import time

from loopctl.errors import LoopctlError
from loopctl.repository import Repository
from loopctl.system import printable

_LOG = "hooks.log"
_SHIM_FAILURE = "hook-failure"
"""One line from the shims, when Python didn't get as far as the log."""
LOG_FILES = (_LOG, f"{_LOG}.old", _SHIM_FAILURE)

_MAX_LOG_BYTES = 64 * 1024
_MAX_LINE = 600
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
_RECENT_SECONDS = 24 * 3600


def log_failure(data_folder: str, hook: str, cause: BaseException | str) -> None:
    entry = printable.line(f"{_stamp(time.time())} {hook}: {_describe(cause)}"[:_MAX_LINE])
    path = os.path.join(data_folder, _LOG)
    try:
        if os.path.exists(path) and os.path.getsize(path) > _MAX_LOG_BYTES:
            os.replace(path, f"{path}.old")
        with open(path, "ab") as log:
            log.write(f"{entry}\n".encode())
    except OSError:
        # On a full disk the agent's own record of the hook is the only place left.
        os.write(2, f"loopctl: {entry}\n".encode())


def recent_failures(repo: Repository) -> list[str]:
    """Those of the last 24 hours, oldest first. Each starts with its time."""
    entries = [*_lines(repo.data(f"{_LOG}.old")), *_lines(repo.data(_LOG))]
    try:
        written = _stamp(os.path.getmtime(repo.data(_SHIM_FAILURE)))
        entries += [f"{written} {line}" for line in _lines(repo.data(_SHIM_FAILURE))]
    except OSError:
        pass
    since = _stamp(time.time() - _RECENT_SECONDS)
    return sorted((entry for entry in entries if entry[:4].isdecimal() and entry >= since), key=lambda e: e[:20])


def _describe(cause: BaseException | str) -> str:
    if isinstance(cause, str | LoopctlError | OSError):
        return str(cause)
    return f"{type(cause).__name__}: {cause}"


def _stamp(seconds: float) -> str:
    return time.strftime(_TIME_FORMAT, time.gmtime(seconds))


def _lines(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return file.read(2 * _MAX_LOG_BYTES).decode(errors="replace").splitlines()
    except OSError:
        return []
