"""Ask psutil about a process that may be ending, changing its program, or another user's."""

import time
from collections.abc import Callable
from typing import TypeVar

import psutil

UNREADABLE = (psutil.Error, OSError, SystemError)
"""All that psutil raises about a process. On macOS it lets the last two through, now and then."""

_TRIES = 3
_PAUSE_SECONDS = 0.01

_Detail = TypeVar("_Detail")


def read_detail(pid: int, read: Callable[[psutil.Process], _Detail], unknown: _Detail) -> _Detail:
    """Return what `read` says of the process, or `unknown` if it has ended or can't be read."""
    for _ in range(_TRIES):
        try:
            return read(psutil.Process(pid))
        except psutil.Error:
            break
        except (OSError, SystemError):
            time.sleep(_PAUSE_SECONDS)  # Giving up at once would take a live agent for none.
    return unknown


def start_of_running(process: psutil.Process) -> str:
    """Return the start time as the kernel keeps it, or "" for a zombie.

    On macOS, the public `create_time` adds however far the boot time has moved since psutil was imported. After the
    clock is corrected, a driver that has run for hours would then disagree with a new process about the same pid.
    """
    if process.status() == psutil.STATUS_ZOMBIE:
        return ""
    started = process._proc.create_time(monotonic=True)  # type: ignore[attr-defined]
    return f"{started:.2f}"
