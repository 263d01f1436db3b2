"""Find and end the processes that a driver started, and no others."""

import os
import time
from contextlib import suppress

import psutil

from loopctl.errors import BusyError
from loopctl.system.process_details import UNREADABLE, read_detail
from loopctl.system.process_identity import RUN_MARK, identify, is_alive, pid_of

_GRACE_SECONDS = 5.0


def callers() -> set[int]:
    """Return the pids of this process and its ancestors."""
    ancestors = {parent.pid for parent in psutil.Process().parents()}
    return ancestors | {os.getpid()}


def run_mark_of(pid: int) -> str:
    return read_detail(pid, lambda process: process.environ().get(RUN_MARK, ""), "")


def end_processes(mark: str, child: str) -> int:
    """End the processes that have this mark or descend from the identity `child`, and return how many there were.

    They get SIGTERM, then SIGKILL, and SIGKILL once more for any that were started meanwhile.
    """
    found: set[psutil.Process] = set()
    for send_signal in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill):
        # Those found earlier stay in, since a parent's death hides an unmarked child from the search.
        found |= _find_processes(mark, child)
        running = [process for process in found if _is_running(process)]
        if not running:
            return len(found)
        for process in running:
            with suppress(psutil.Error):
                send_signal(process)
                process.resume()  # A paused process would not act on SIGTERM.
        _wait_for_end(running)
    survivors = [str(process.pid) for process in found if _is_running(process)]
    if survivors:
        raise BusyError(f"The agent's process {', '.join(survivors)} won't end", "End it, then `loopctl resume`.")
    return len(found)


def pause_processes(mark: str, child: str) -> set[psutil.Process]:
    """Stop the processes that `end_processes` would end, until none is left that could start another."""
    paused: set[psutil.Process] = set()
    while new := _find_processes(mark, child) - paused:
        for process in new:
            with suppress(psutil.Error):
                process.suspend()
        paused |= new
    return paused


def unpause_processes(processes: set[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.resume()


def _find_processes(mark: str, child: str) -> set[psutil.Process]:
    leader = pid_of(child) if is_alive(child) else None
    found = set()
    for process in psutil.process_iter():
        with suppress(*UNREADABLE):
            if _belongs_to_run(process.pid, mark, leader):
                found |= {process, *process.children(recursive=True)}
    spared = callers()
    return {process for process in found if process.pid not in spared}


def _belongs_to_run(pid: int, mark: str, session_leader: int | None) -> bool:
    if session_leader in (pid, os.getsid(pid)):
        return True
    return bool(mark) and run_mark_of(pid) == mark


def _wait_for_end(processes: list[psutil.Process]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(_is_running(process) for process in processes) and time.monotonic() < deadline:
        time.sleep(0.02)


def _is_running(process: psutil.Process) -> bool:
    # psutil counts a zombie as running, and `identify` doesn't.
    return process.is_running() and bool(identify(process.pid))
