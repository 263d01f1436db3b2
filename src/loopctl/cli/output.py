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
    """Each argument is one line, whatever it holds."""
    for line in lines:
        print(printable.line(line), flush=True)


def say_block(text: str) -> None:
    print(printable.block(text), flush=True)


def note(*lines: str) -> None:
    try:
        for line in lines:
            print(printable.line(line), file=sys.stderr, flush=True)
    except OSError:
        pass  # A closed terminal must not stop a loop from being saved.


def emit_json(result: dict[str, Any], *, ok: bool = True) -> None:
    print(json.dumps({"version": JSON_VERSION, "ok": ok, **result}), flush=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(*aligned([headings, *rows]), sep="\n", flush=True)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """One line a row. rich's tables would take longer than all the rest of `status`."""
    cells = [[printable.line(cell) for cell in row] for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
    padded = ((cell + " " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=True)) for row in cells)
    return ["  ".join(row).rstrip() for row in padded]


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def confirm(question: str, seconds: float | None = None) -> bool:
    """False without asking, unless stdin is a terminal."""
    return ask(f"{question} [y/N]", seconds).lower() in ("y", "yes")


def ask(question: str, seconds: float | None = None) -> str:
    if not sys.stdin.isatty():
        return ""
    print(printable.line(question), end=" ", file=sys.stderr, flush=True)
    if not select.select([sys.stdin], [], [], seconds)[0]:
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
