"""The user's own shell commands: verify, setup and notify."""

import os
import time
from collections import deque
from collections.abc import Callable, Mapping

from loopctl.driver.child_process import run_child
from loopctl.system.process_tree import RUN_MARK

_OUTPUT_CHARACTERS = 5000


def run_user_command(
    command: str, cwd: str, env: Mapping[str, str], seconds: float, tick: Callable[[], object] = lambda: None
) -> str:
    """Empty on success; otherwise how it failed, then the end of its output."""
    deadline = time.monotonic() + seconds
    lines: deque[bytes] = deque(maxlen=200)

    def abort(_silence: float) -> str:
        tick()
        return f"no result after {seconds:g} s" if seconds and time.monotonic() > deadline else ""

    ended = run_child(
        ("sh", "-c", f"exec 2>&1\n{command}"),
        cwd,
        {RUN_MARK: os.urandom(8).hex(), **env},
        on_line=lambda line: lines.append(line[-_OUTPUT_CHARACTERS:]),
        abort=abort,
    )
    if not ended.code and not ended.aborted:
        return ""
    output = b"".join(lines).decode(errors="replace") + ended.stderr
    return f"{ended.aborted or f'exit code {ended.code}'}\n{output[-_OUTPUT_CHARACTERS:]}".strip()
