"""Results go to stdout and commentary to stderr, always as plain text."""

import json
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

from loopctl import printable

JSON_VERSION = 1
_PIPE_WIDTH = 10_000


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
    """Wraps to fit a terminal; in a pipe each row is one line."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False)
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable.line(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    with console.capture() as capture:
        console.print(grid)
    print(*(line.rstrip() for line in capture.get().splitlines()), sep="\n", flush=True)


def confirm(question: str) -> bool:
    """False without asking, unless stdin is a terminal."""
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def ask(question: str) -> str:
    if not sys.stdin.isatty():
        return ""
    print(printable.line(question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(int(seconds), 0)}s"


def ago(timestamp: float) -> str:
    return f"{duration(time.time() - timestamp)} ago"
