"""Read a loop's logs, and follow them while it is driven."""

import time
from collections.abc import Iterator

from loopctl.driver.log import log_files
from loopctl.loops.record.holder import Nobody
from loopctl.loops.record.store import load_record
from loopctl.repository import Repository
from loopctl.system.process_identity import is_alive

_POLL_SECONDS = 0.2


def read_attempts(repo: Repository, key: str) -> dict[str, list[str]]:
    """Return each log's lines by its path, oldest first."""
    return {path: _whole_lines(path, 0)[0] for path in log_files(repo, key)}


def log_lines(repo: Repository, key: str, *, follow: bool) -> Iterator[str]:
    """Give every line of every attempt. With `follow`, go on until the driver stops."""
    offsets: dict[str, int] = {}
    while True:
        # This is asked before reading, so that a driver's last lines are not missed.
        goes_on = follow and _is_driven(repo, key)
        for path in log_files(repo, key):
            lines, offsets[path] = _whole_lines(path, offsets.get(path, 0))
            yield from lines
        if not goes_on:
            return
        time.sleep(_POLL_SECONDS)


def _is_driven(repo: Repository, key: str) -> bool:
    holder = load_record(repo, key).holder
    return not isinstance(holder, Nobody) and is_alive(holder.process)


def _whole_lines(path: str, offset: int) -> tuple[list[str], int]:
    """Return the lines from `offset` on, and where they end. A half-written line waits for the next time."""
    with open(path, "rb") as file:
        file.seek(offset)
        whole, newline, _ = file.read().rpartition(b"\n")
    if not newline:
        return [], offset
    return whole.decode(errors="replace").split("\n"), offset + len(whole) + len(newline)
