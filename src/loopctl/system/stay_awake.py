"""Keep a Mac from going to sleep while a loop is driven. It counts as idle when nobody touches it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def staying_awake() -> Iterator[None]:
    caffeinate = _start_caffeinate() if sys.platform == "darwin" else None
    try:
        yield
    finally:
        if caffeinate:
            caffeinate.kill()
            caffeinate.wait()


def _start_caffeinate() -> subprocess.Popen[bytes] | None:
    # With -w it ends when we do, even after a `kill -9`. In its own session it doesn't get the terminal's Ctrl-C.
    argv = ("caffeinate", "-i", "-w", str(os.getpid()))
    nothing = subprocess.DEVNULL
    try:
        return subprocess.Popen(argv, cwd=os.sep, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True)
    except OSError:
        return None  # The loop runs all the same, for as long as the Mac is awake.
