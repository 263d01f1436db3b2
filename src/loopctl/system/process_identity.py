"""Process identity: a pid with its start time, because pids are reused."""

import os


def identify(pid: int) -> str:
    """A string that names this process and no later one; empty if it has ended."""
    started = _start_from_proc(pid) if os.path.exists("/proc/self/stat") else _start_from_psutil(pid)
    return f"{pid}@{started}" if started else ""


def pid_of(identity: str) -> int:
    return int(identity.partition("@")[0])


def is_alive(identity: str) -> bool:
    return identity.partition("@")[0].isdecimal() and identify(pid_of(identity)) == identity


def _start_from_proc(pid: int) -> str:
    # Hooks can't afford psutil's import, and ticks since boot don't shift with the clock as its times do.
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open("/proc/sys/kernel/random/boot_id") as boot:
            state, *fields = stat.read().rpartition(b")")[2].split()
            return "" if state in (b"Z", b"X") else f"{boot.read(8)}+{int(fields[18])}"
    except (OSError, ValueError):
        return ""


def _start_from_psutil(pid: int) -> str:
    import psutil

    try:
        process = psutil.Process(pid)
        return "" if process.status() == psutil.STATUS_ZOMBIE else f"{process.create_time():.2f}"
    except psutil.Error:
        return ""
