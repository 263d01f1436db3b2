"""Results go to stdout and commentary to stderr, always as plain text."""

from __future__ import annotations

import json
import os
import select
import sys
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from loopctl.system import printable

if TYPE_CHECKING:
    from loopctl.cli.background_writer import BackgroundWriter

JSON_VERSION = 1

_writers: dict[TextIO, BackgroundWriter] = {}
"""Each stream's writer, once `write_in_background` was called."""


def write_in_background() -> None:
    """From now on, printing never waits for the reader. Call `wait_until_written` before the process ends."""
    from loopctl.cli.background_writer import BackgroundWriter  # Most commands are spared the import of threading.

    if sys.stdout is None or sys.stderr is None:
        return  # The process was started with one of them closed.
    _writers[sys.stdout] = BackgroundWriter(sys.stdout.fileno())
    if os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno()):
        _writers[sys.stderr] = _writers[sys.stdout]  # One reader must get both in order.
    else:
        _writers[sys.stderr] = BackgroundWriter(sys.stderr.fileno())


def wait_until_written(seconds: float | None = None) -> bool:
    """Wait up to that long for each reader, and return whether all was written."""
    written = [writer.wait_until_written(seconds) for writer in set(_writers.values())]
    return all(written)


def failure_to_write_result() -> OSError | None:
    writer = _writers.get(sys.stdout)
    return writer.failure if writer else None


def say(*lines: str) -> None:
    """Print a result. Each argument is one line, whatever it holds."""
    for line in lines:
        _write(sys.stdout, f"{printable.line(line)}\n")


def say_block(text: str) -> None:
    _write(sys.stdout, f"{printable.block(text)}\n")


def note(*lines: str) -> None:
    """Print commentary."""
    for line in lines:
        note_unescaped(f"{printable.line(line)}\n")


def note_unescaped(text: str) -> None:
    """Print commentary as it is, with no line end added."""
    try:
        _write(sys.stderr, text)
    except OSError:
        pass  # A closed terminal must not stop a loop from being saved.


def _write(stream: TextIO, text: str) -> None:
    if writer := _writers.get(stream):
        writer.write(text.encode(stream.encoding, "backslashreplace"), is_result=stream is sys.stdout)
    else:
        print(text, end="", file=stream, flush=True)


def warn(*warnings: str) -> None:
    note(*(f"Warning: {warning}" for warning in warnings))


def say_unless_json(*lines: str, as_json: bool) -> None:
    """Say part of a result. With --json it becomes commentary, since stdout must hold the one object."""
    if as_json:
        note(*lines)
    else:
        say(*lines)


def emit_json(result: dict[str, Any], *, ok: bool = True) -> None:
    _write(sys.stdout, json.dumps({"version": JSON_VERSION, "ok": ok, **result}) + "\n")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    _write(sys.stdout, "\n".join(aligned([headings, *rows])) + "\n")


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Pad the cells into columns. rich's tables would take longer than all the rest of `status`."""
    safe_rows = [[printable.line(cell) for cell in row] for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*safe_rows, strict=True)]
    lines = []
    for row in safe_rows:
        cells = [padded(cell, width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return lines


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def confirm(question: str, seconds: float | None = None) -> bool:
    """Ask for a yes. Where stdin is no terminal, the answer is no."""
    return ask(f"{question} [y/N]", seconds).lower() in ("y", "yes")


def ask(question: str, seconds: float | None = None) -> str:
    if not sys.stdin.isatty():
        return ""
    note_unescaped(f"{printable.line(question)} ")
    readable, _, _ = select.select([sys.stdin], [], [], seconds)
    if not readable:
        note("")
        return ""
    return sys.stdin.readline().strip()


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(int(seconds), 0)}s"


def ago(timestamp: float) -> str:
    return f"{duration(time.time() - timestamp)} ago"
