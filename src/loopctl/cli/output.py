"""Results go to stdout and commentary to stderr, always as plain text."""

import json
import select
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

from loopctl.system import printable

JSON_VERSION = 1


def say(*lines: str) -> None:
    """Print a result. Each argument is one line, whatever it holds."""
    for line in lines:
        print(printable.line(line), flush=True)


def say_block(text: str) -> None:
    print(printable.block(text), flush=True)


def note(*lines: str) -> None:
    """Print commentary."""
    try:
        for line in lines:
            print(printable.line(line), file=sys.stderr, flush=True)
    except OSError:
        pass  # A closed terminal must not stop a loop from being saved.


def warn(*warnings: str) -> None:
    note(*(f"Warning: {warning}" for warning in warnings))


def say_unless_json(*lines: str, as_json: bool) -> None:
    """Say part of a result. With --json it becomes commentary, since stdout must hold the one object."""
    if as_json:
        note(*lines)
    else:
        say(*lines)


def emit_json(result: dict[str, Any], *, ok: bool = True) -> None:
    print(json.dumps({"version": JSON_VERSION, "ok": ok, **result}), flush=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(*aligned([headings, *rows]), sep="\n", flush=True)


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
    print(printable.line(question), end=" ", file=sys.stderr, flush=True)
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
