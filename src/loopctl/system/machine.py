"""Tell this machine from others, and measure time in a way that no setting of its clock can change."""

import hashlib
import os
import sys
import time

# Linux stops its monotonic clock while the machine sleeps, and macOS doesn't.
_CLOCK = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC


def uptime() -> float:
    """Return seconds that all processes of this machine count alike, and that go on while it sleeps."""
    return time.clock_gettime(_CLOCK)


def machine_name() -> str:
    return os.uname().nodename


def process_space() -> str:
    """Return a text that is equal for two processes only if each can see whether the other is alive.

    A name alone won't do, since cloned machines and containers share theirs.
    """
    home = os.path.expanduser("~")
    marks = [machine_name(), home]
    if sys.platform == "linux":
        with open("/proc/sys/kernel/random/boot_id") as boot_id:
            marks += [boot_id.read(), os.readlink("/proc/self/ns/pid")]
    else:
        marks.append(str(os.stat(home).st_ino))
    return _digest(marks)


def place_of(folder: str) -> str:
    """Return a text that names this folder on this machine, and so changes when it is copied."""
    return _digest([machine_name(), folder])


def _digest(marks: list[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(marks))).hexdigest()[:16]
