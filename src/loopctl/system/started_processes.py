"""Find what a loop started and is still running, to tell the user.

None of it is ended here. A terminal multiplexer or an editor that an agent began may hold the user's own work by now.
"""

from typing import NamedTuple

STARTED_BY = "LOOPCTL_STARTED_BY"
"""Names the loop in the environment of all that it starts, in every mode and every attempt."""

_COMMAND_CHARACTERS = 100


class StartedProcess(NamedTuple):
    pids: tuple[int, ...]
    """Its own, and then those of its descendants."""
    command: str


def started_by(loop: str) -> tuple[StartedProcess, ...]:
    # Most commands only name the type above, and are spared psutil's import.
    import psutil

    from loopctl.system.process_details import read_detail
    from loopctl.system.process_tree import callers

    def is_marked(process: psutil.Process) -> bool:
        return process.environ().get(STARTED_BY) == loop

    def describe(process: psutil.Process) -> StartedProcess:
        descendants = [child.pid for child in process.children(recursive=True)]
        return StartedProcess((process.pid, *descendants), " ".join(process.cmdline())[:_COMMAND_CHARACTERS])

    marked = {pid for pid in psutil.pids() if read_detail(pid, is_marked, False)} - callers()
    topmost = [pid for pid in sorted(marked) if read_detail(pid, psutil.Process.ppid, 0) not in marked]
    described = [read_detail(pid, describe, None) for pid in topmost]
    return tuple(process for process in described if process)
