"""Read the end of a loop's newest log, at a cost that doesn't grow with the log."""

import os
from typing import NamedTuple

from loopctl.driver.log import log_files
from loopctl.repository import Repository

_BYTES_PER_LINE = 4096


class LogTail(NamedTuple):
    lines: tuple[str, ...] = ()
    written: float | None = None
    """When the log last grew. It is None for a loop with no log."""


def log_tail(repo: Repository, key: str, line_count: int) -> LogTail:
    """Return up to that many whole lines. Of a last line that is very long, only the end is returned."""
    try:
        paths = log_files(repo, key)
        return _tail_of(paths[-1], line_count) if paths else LogTail()
    except OSError:
        return LogTail()  # `clean` may be deleting it.


def _tail_of(path: str, line_count: int) -> LogTail:
    with open(path, "rb") as file:
        state = os.fstat(file.fileno())
        start = max(state.st_size - line_count * _BYTES_PER_LINE, 0)
        file.seek(start)
        *lines, _half_written = file.read(state.st_size - start).split(b"\n")
    if start and len(lines) > 1:
        del lines[0]  # The reading began in the middle of it.
    return LogTail(tuple(line.decode(errors="replace") for line in lines[-line_count:]), state.st_mtime)
