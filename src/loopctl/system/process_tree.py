"""Ending what a driver started, and nothing else."""

import os
import time
from contextlib import suppress

import psutil

from loopctl.errors import BusyError
from loopctl.system.process_identity import identify, is_alive, pid_of

RUN_MARK = "LOOPCTL_RUN"
"""Inherited by every descendant, also one that left the process group or outlived its parent."""
_GRACE_SECONDS = 5.0


def callers() -> set[int]:
    return {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}


def run_mark_of(pid: int) -> str:
    try:
        return psutil.Process(pid).environ().get(RUN_MARK, "")
    except (psutil.Error, OSError):
        return ""


def end_processes(mark: str, child: str) -> int:
    """SIGTERM, then SIGKILL, for processes with this mark and the tree of the identity `child`. Returns how many."""
    ended = set()
    for stop in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill):
        # Those found earlier stay in, since a parent's death hides an unmarked child from the search.
        ended |= _find(mark, child)
        if not (alive := list(filter(_is_running, ended))):
            return len(ended)
        for process in alive:
            with suppress(psutil.Error):
                stop(process)
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(map(_is_running, alive)) and time.monotonic() < deadline:
            time.sleep(0.02)
    if survivors := [str(process.pid) for process in ended if _is_running(process)]:
        raise BusyError(f"The agent's process {', '.join(survivors)} won't end", "End it, then `loopctl resume`.")
    return len(ended)


def _find(mark: str, child: str) -> set[psutil.Process]:
    leader = pid_of(child) if is_alive(child) else None
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if leader in (process.pid, os.getsid(process.pid)) or (mark and run_mark_of(process.pid) == mark):
                found |= {process, *process.children(recursive=True)}
    ours = callers()
    return {process for process in found if process.pid not in ours}


def _is_running(process: psutil.Process) -> bool:
    return process.is_running() and bool(identify(process.pid))
