"""Name a process by its pid and start time, because pids are reused."""

import os

# These two variables tie a process to the loopctl that started it.
RUN_MARK = "LOOPCTL_RUN"
"""Marks all that a headless driver starts, also what leaves its process group or outlives its parent."""
BIND = "LOOPCTL_BIND"
"""Tells the hooks of a conversation that loopctl opened which loop is its own."""

_ENDED_STATES = (b"Z", b"X")
_START_TIME_FIELD = 18
"""Where /proc/PID/stat has the start time, counted from the field after the state."""


def identify(pid: int) -> str:
    """Return a string that names this process and no later one, or "" if it has ended."""
    has_proc = os.path.exists("/proc/self/stat")
    started = _start_from_proc(pid) if has_proc else _start_from_psutil(pid)
    if not started:
        return ""
    return f"{pid}@{started}"


def pid_of(identity: str) -> int:
    pid, _, _ = identity.partition("@")
    return int(pid)


def is_alive(identity: str) -> bool:
    pid, _, _ = identity.partition("@")
    return pid.isdecimal() and identify(int(pid)) == identity


def _start_from_proc(pid: int) -> str:
    # Hooks can't afford psutil's import, and ticks since boot don't shift with the clock as its times do.
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open("/proc/sys/kernel/random/boot_id") as boot_id:
            _, _, after_name = stat.read().rpartition(b")")
            state, *fields = after_name.split()
            if state in _ENDED_STATES:
                return ""
            return f"{boot_id.read(8)}+{int(fields[_START_TIME_FIELD])}"
    except (OSError, ValueError):
        return ""


def _start_from_psutil(pid: int) -> str:
    from loopctl.system.process_details import read_detail, start_of_running

    return read_detail(pid, start_of_running, "")
