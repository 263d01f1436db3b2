"""Run the user's own shell commands: verify, setup and notify."""

import os
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from loopctl.driver.child_process import run_child
from loopctl.system.process_identity import RUN_MARK

_OUTPUT_CHARACTERS = 5000
_OUTPUT_LINES = 200


@dataclass(frozen=True)
class CommandFailure:
    how: str
    """Its exit code or its time-out, in words."""
    end_of_output: str
    exit_code: int

    def last_lines(self, count: int) -> tuple[str, ...]:
        if not self.end_of_output:
            return ()
        return tuple(self.end_of_output.split("\n")[-count:])

    def __str__(self) -> str:
        return f"{self.how}\n{self.end_of_output}".strip()


def run_user_command(
    command: str, cwd: str, env: Mapping[str, str], seconds: float, meanwhile: Callable[[], None] = lambda: None
) -> CommandFailure | None:
    """Run a command for at most `seconds`, where 0 is no limit, calling `meanwhile` several times a second."""
    deadline = time.monotonic() + seconds
    lines: deque[bytes] = deque(maxlen=_OUTPUT_LINES)

    def keep_line(line: bytes) -> None:
        lines.append(line[-_OUTPUT_CHARACTERS:])

    def reason_to_abort(_seconds_of_silence: float) -> str:
        nonlocal deadline
        began = time.monotonic()
        meanwhile()
        deadline += time.monotonic() - began  # It may have paused the command.
        if seconds and time.monotonic() > deadline:
            return f"no result after {seconds:g} s"
        return ""

    # Outside a headless run there is no mark yet, and a time-out needs one to find all that the command started.
    marked_env = {RUN_MARK: os.urandom(8).hex(), **env}
    argv = ("sh", "-c", f"exec 2>&1\n{command}")
    ended = run_child(argv, cwd, marked_env, on_line=keep_line, reason_to_abort=reason_to_abort)
    if not ended.code and not ended.aborted:
        return None
    output = b"".join(lines).decode(errors="replace") + ended.stderr
    return CommandFailure(ended.aborted or f"exit code {ended.code}", output[-_OUTPUT_CHARACTERS:].rstrip(), ended.code)
