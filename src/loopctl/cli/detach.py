"""`--detach`, as the command that the user typed sees it: start a process, and stay until its loop is under way.

That process is a new one and no fork, which threads, libgit2 and macOS would each make unsafe. It writes to our own
stdout and stderr until it lets go, so whatever keeps it from starting looks as it does without `--detach`.
"""

import signal
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Any

from loopctl.cli import output
from loopctl.cli.common import working_directory
from loopctl.driver.options import Options
from loopctl.errors import LoopctlError

CATCH_UP_SECONDS = 2.0
"""How long either process waits for a slow reader before the other writes."""


@dataclass(frozen=True)
class Job:
    options: Options
    as_json: bool
    key: str = ""
    """The loop's, or empty for `resume --all`."""
    jobs: int = 0
    directory: str = field(default_factory=working_directory)


@dataclass(frozen=True)
class UnderWay:
    """What the typed command says before it returns."""

    lines: list[str]
    hints: list[str]
    json: dict[str, Any]
    exit_code: int = 0


def run_detached(job: Job, shown_in_ps: str) -> int:
    from multiprocessing.connection import Pipe  # Only a command that detaches pays for the import.

    output.wait_until_written(CATCH_UP_SECONDS)
    ours, theirs = Pipe()
    with ours:
        with theirs:
            flags = [f"--detached={theirs.fileno()}", *(["--json"] if job.as_json else [])]
            argv = (sys.executable, "-P", "-m", "loopctl", "resume", *flags, "--", shown_in_ps)
            child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], start_new_session=True)
        # Ctrl-C means the loop for as long as the command has not returned. A hang-up ends only this process.
        before = signal.signal(signal.SIGINT, lambda number, frame: child.send_signal(number))
        try:
            ours.send(job)
            under_way: UnderWay = ours.recv()
        except (EOFError, ConnectionError):
            return _exit_code_of(child)
        finally:
            signal.signal(signal.SIGINT, before)
    if job.as_json:
        output.emit_json(under_way.json, ok=under_way.exit_code == 0)
    else:
        output.say(*under_way.lines)
        output.note(*under_way.hints)
    return under_way.exit_code


def _exit_code_of(child: subprocess.Popen[bytes]) -> int:
    """Wait for a process that has ended without letting go. Unless it was killed, it has said why."""
    exit_code = child.wait()
    if exit_code < 0:
        raise LoopctlError(
            f"The detached process was killed by signal {-exit_code} as it started",
            "`loopctl status` shows what is left to do.",
        )
    return exit_code
