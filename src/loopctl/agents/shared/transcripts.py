"""Read transcripts of one JSON entry a line. They grow huge, so none is ever read whole. Hooks import this module."""

from __future__ import annotations

import os

from loopctl.agents.json_fields import parse, text

TYPE_CHECKING = False  # Importing typing would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import BinaryIO

_TAIL_BYTES = 4 * 2**20


class Usage:
    """The tokens of one message, as far as one entry knows them."""

    def __init__(self, message_id: str, tokens: int) -> None:
        self.message_id = message_id
        self.tokens = tokens


def latest_transcript(folder: str, pattern: str) -> str:
    """Find the newest of files that are named for their time, or return nothing."""
    import glob

    return max(glob.glob(f"{glob.escape(folder)}/{pattern}"), key=os.path.basename, default="")


def last_entries(path: str, end: int | None = None, *, start: int = 0) -> Iterator[object]:
    """Give the last entries of the file, or of its part between these offsets, newest first."""
    tail = _read_tail(path, start, end)
    line_end = len(tail)
    while line_end > 0:
        newline = tail.rfind(b"\n", 0, line_end)
        yield parse(tail[newline + 1 : line_end])
        line_end = newline


def last_of_type(path: str, kind: str) -> object:
    for entry in last_entries(path):
        if text(entry, "type") == kind:
            return entry
    return None


def count_tokens(path: str, offset: int, usage_in: Callable[[object], Usage]) -> tuple[int, int]:
    """Return the tokens that are recorded after `offset`, and the offset to pass next time.

    A message is recorded again for each of its parts, and counts once.
    """
    if not os.path.isfile(path):
        return 0, offset
    tokens = 0
    try:
        with open(path, "rb") as file:
            if offset > file.seek(0, os.SEEK_END):
                offset = 0  # The file was written anew.
            counted = _last_usage_before(path, offset, usage_in)
            file.seek(offset)
            for line in _finished_lines(file):
                offset += len(line)
                if b"tokens" not in line:
                    continue
                usage = usage_in(parse(line))
                if not usage.tokens:
                    continue
                tokens += usage.tokens
                if usage.message_id == counted.message_id:
                    tokens -= counted.tokens
                counted = usage
    except OSError:
        pass
    return max(tokens, 0), offset


def _read_tail(path: str, start: int, end: int | None) -> bytes:
    if not os.path.isfile(path):  # A pipe would never open.
        return b""
    try:
        with open(path, "rb") as file:
            if end is None:
                end = file.seek(0, os.SEEK_END)
            start = file.seek(max(start, end - _TAIL_BYTES))
            return file.read(max(end - start, 0))
    except OSError:
        return b""


def _last_usage_before(path: str, offset: int, usage_in: Callable[[object], Usage]) -> Usage:
    for entry in last_entries(path, offset):
        usage = usage_in(entry)
        if usage.tokens:
            return usage
    return Usage("", 0)


def _finished_lines(file: BinaryIO) -> Iterator[bytes]:
    """Give an overlong line in pieces, and leave a half-written one for next time."""
    while True:
        line = file.readline(_TAIL_BYTES)
        if not line.endswith(b"\n") and len(line) < _TAIL_BYTES:
            return
        yield line
