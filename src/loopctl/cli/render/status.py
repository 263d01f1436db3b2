"""The morning table. A wide terminal or a pipe gets one line a loop; a narrow one, the long cells on lines below."""

import os
import shutil
import sys
import textwrap
import time
from typing import Any

from loopctl.cli import output
from loopctl.operations.status import State
from loopctl.repository import Repository
from loopctl.system import printable

_HEADINGS = ("LOOP", "STATE", "PROGRESS", "TOKENS", "COST", "SAVED", "WHY", "NEXT")
_SHORT_CELLS = 6
_NARROWEST_WHY = 28
_GREEN, _YELLOW, _RED, _CYAN = 32, 33, 31, 36
_COLOURS = {
    State.NEEDS_YOU: _YELLOW,
    State.CORRUPT: _RED,
    State.FAILED: _RED,
    State.INTERRUPTED: _YELLOW,
    State.ENDED: _YELLOW,
    State.WAITING: _CYAN,
    State.RUNNING: _CYAN,
    State.QUEUED: 0,
    State.CANCELLED: 0,
    State.DONE: _GREEN,
}
"""In the order of the table: what needs the person comes first."""


def print_table(loops: list[dict[str, Any]]) -> None:
    loops = sorted(loops, key=lambda loop: list(_COLOURS).index(loop["state"]))
    rows = [_HEADINGS, *(tuple(map(printable.line, _cells(loop))) for loop in loops)]
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() or "COLUMNS" in os.environ else sys.maxsize
    starts = output.aligned([(*row[:_SHORT_CELLS], "|") for row in rows])
    indent = output.width_of(starts[0]) - 1
    longest_why, longest_command = (max(output.width_of(row[column]) for row in rows) for column in (-2, -1))
    room = min(width - indent - longest_command - 2, longest_why)
    is_wide = room >= min(longest_why, _NARROWEST_WHY)
    for loop, start, (*_, why, command) in zip([None, *loops], starts, rows, strict=True):
        if is_wide:
            first, *more = textwrap.wrap(why, room) or [""]
            lines = [f"{start[:-1]}{first}{' ' * (room - output.width_of(first))}  {command}"]
            lines += [" " * indent + text for text in more]
        else:
            lines = [start[:-1].rstrip(), *(_below(why, command, width) if loop else ())]
        print(_coloured(lines[0], loop) if loop else lines[0], *lines[1:], sep="\n")


def _below(why: str, command: str, width: int) -> list[str]:
    return [*textwrap.wrap(why, width, initial_indent="  ", subsequent_indent="  "), f"  > {command}"]


def print_details(repo: Repository, loop: dict[str, Any]) -> None:
    _, _, progress, _, cost, saved, why, command = _cells(loop)
    fields = {
        "Loop": f"{loop['id']} ({loop['format']})",
        "State": loop["state"]
        + (f" (the file says {loop['status']})" if loop["status"] not in (None, loop["state"]) else ""),
        "Why": why,
        "Progress": progress,
        "Tokens": f"{loop['tokens']:,}",
        "Cost": cost,
        "Checkpoint": saved,
        "Agent": loop["agent"],
        "Worktree": repo.shown(loop["worktree"]),
        "Branch": loop["branch"],
        "State file": repo.shown(loop["state_file"]),
        "PR": loop["pr_url"],
        "Verify": loop["verify"],
        **{f"Verify {step}": text for step, text in loop["step_verify"].items()},
        "Next": command,
    }
    output.say(*(f"{name + ':':11} {value}" for name, value in fields.items() if value))
    output.note(*(f"Warning: {warning}" for warning in loop["warnings"]))


def _cells(loop: dict[str, Any]) -> tuple[str, ...]:
    until = loop["waiting_until"]
    clock = until and time.strftime("%H:%M" if until - time.time() < 86400 else "%a %H:%M", time.localtime(until))
    return (
        loop["id"],
        loop["state"],
        loop["progress"] or "-",
        _short(loop["tokens"]),
        f"${loop['cost']:.2f}" if loop["cost"] else "-",
        output.ago(loop["last_checkpoint"]) if loop["last_checkpoint"] else "never",
        f"until {clock}: {loop['why']}" if clock else loop["why"],
        loop["next"],
    )


def _short(tokens: int) -> str:
    if tokens < 1000:
        return str(tokens or "-")
    return f"{tokens / 1000:.0f}k" if tokens < 999_500 else f"{tokens / 1e6:.1f}M"


def _coloured(line: str, loop: dict[str, Any]) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return line
    start = len(printable.line(loop["id"]))
    return line[:start] + line[start:].replace(
        loop["state"], f"\x1b[{_COLOURS[loop['state']]}m{loop['state']}\x1b[0m", 1
    )
