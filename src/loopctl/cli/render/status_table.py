"""The table of all loops. A wide terminal or a pipe gets one row for each; a narrow one, the long cells below it."""

import os
import shutil
import sys
import textwrap
from typing import NamedTuple

from loopctl.cli import output
from loopctl.cli.render.situation import next_command
from loopctl.cli.render.status import cost_text, progress_text, saved_text, sent_text, why_text
from loopctl.operations.situation import State
from loopctl.operations.status import LoopStatus
from loopctl.system import printable

_GAP = "  "
_NARROWEST_WHY = 28
_COLOUR_CODES = {"default": 0, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
COLOURS = {
    State.NEEDS_YOU: "yellow",
    State.CORRUPT: "red",
    State.FAILED: "red",
    State.INTERRUPTED: "yellow",
    State.ENDED: "yellow",
    State.WAITING: "cyan",
    State.RUNNING: "cyan",
    State.QUEUED: "default",
    State.ELSEWHERE: "default",
    State.CANCELLED: "default",
    State.DONE: "green",
}
ORDER = list(COLOURS)
"""What needs the person comes first."""


class _Row(NamedTuple):
    short_cells: tuple[str, ...]
    why: str
    command: str
    state: State | None = None
    """None for the headings."""


_SHORT_HEADINGS = ("LOOP", "STATE", "PROGRESS", "TOKENS", "COST", "SAVED")


def show_table(statuses: list[LoopStatus]) -> None:
    in_order = sorted(statuses, key=lambda status: ORDER.index(status.situation.state))
    remote_headings = ("SENT",) if any(status.remote_copy for status in statuses) else ()
    rows = [_Row((*_SHORT_HEADINGS, *remote_headings), "WHY", "NEXT"), *map(_row, in_order)]
    starts = output.aligned([row.short_cells for row in rows])
    indent = max(map(output.width_of, starts)) + len(_GAP)

    width = _width()
    longest_why = max(output.width_of(row.why) for row in rows)
    longest_command = max(output.width_of(row.command) for row in rows)
    room_for_why = min(width - indent - len(_GAP) - longest_command, longest_why)
    is_wide = room_for_why >= min(longest_why, _NARROWEST_WHY)

    for row, start in zip(rows, starts, strict=True):
        if is_wide:
            first, *rest = _wide_lines(row, output.padded(start, indent), room_for_why)
        else:
            first, *rest = _narrow_lines(row, start, width)
        print(_with_colour(first, row), *rest, sep="\n")


def short_count(tokens: int) -> str:
    if tokens == 0:
        return "-"
    if tokens < 1000:
        return str(tokens)
    if tokens < 999_500:
        return f"{tokens / 1000:.0f}k"
    return f"{tokens / 1e6:.1f}M"


def _row(status: LoopStatus) -> _Row:
    state = status.situation.state
    cells = (
        status.entry.id,
        state,
        progress_text(status),
        short_count(status.tokens),
        cost_text(status),
        saved_text(status),
        *([sent_text(status)] if status.remote_copy else []),
    )
    command = next_command(status.entry, status.situation)
    return _Row(tuple(map(printable.line, cells)), printable.line(why_text(status)), printable.line(command), state)


def _width() -> int:
    if sys.stdout.isatty() or "COLUMNS" in os.environ:
        return shutil.get_terminal_size().columns
    return sys.maxsize


def _wide_lines(row: _Row, start: str, room_for_why: int) -> list[str]:
    first, *rest = textwrap.wrap(row.why, room_for_why) or [""]
    indentation = " " * output.width_of(start)
    return [start + output.padded(first, room_for_why) + _GAP + row.command, *(indentation + text for text in rest)]


def _narrow_lines(row: _Row, start: str, width: int) -> list[str]:
    if row.state is None:
        return [start]
    return [start, *textwrap.wrap(row.why, width, initial_indent="  ", subsequent_indent="  "), f"  > {row.command}"]


def _with_colour(line: str, row: _Row) -> str:
    wants_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if row.state is None or not wants_colour:
        return line
    # The ID may hold the state's word too, so the search begins after it.
    loop_id = row.short_cells[0]
    coloured = f"\x1b[{_COLOUR_CODES[COLOURS[row.state]]}m{row.state}\x1b[0m"
    return loop_id + line.removeprefix(loop_id).replace(row.state, coloured, 1)
