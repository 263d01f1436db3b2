"""Keep the machine from going to sleep while a loop is driven. It counts as idle when nobody touches it."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

# A desktop's automatic suspend heeds only a lock on sleep. Over ssh that one may be refused, and idle is left.
# `cat` ends when our end of its pipe is closed, and so even after a `kill -9`.
_INHIBIT = "systemd-inhibit --what={} --who=loopctl --why='A loop is running' cat"
_INHIBIT_SCRIPT = f"{_INHIBIT.format('idle:sleep')} || exec {_INHIBIT.format('idle')}"


@contextmanager
def staying_awake() -> Iterator[None]:
    with ExitStack() as keepers:
        if shutil.which("caffeinate"):
            # With -w it ends when we do, even after a `kill -9`.
            keepers.enter_context(_running("caffeinate", "-i", "-w", str(os.getpid())))
        if shutil.which("systemd-inhibit"):
            keepers.enter_context(_running("/bin/sh", "-c", _INHIBIT_SCRIPT))
        yield


@contextmanager
def _running(*argv: str) -> Iterator[None]:
    """In a session of its own it doesn't get the terminal's Ctrl-C, and can't ask for a password there."""
    nothing = subprocess.DEVNULL
    try:
        keeper = subprocess.Popen(
            argv, cwd=os.sep, stdin=subprocess.PIPE, stdout=nothing, stderr=nothing, start_new_session=True
        )
    except OSError:
        yield  # The loop runs all the same, for as long as the machine is awake.
        return
    with keeper:
        try:
            yield
        finally:
            # It has not been waited for, so its number can't be another group's yet.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(keeper.pid, signal.SIGKILL)
