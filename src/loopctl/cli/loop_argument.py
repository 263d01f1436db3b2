"""The ID argument: completing it, and asking which loop when it is left out."""

import os
import sys
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import working_directory
from loopctl.errors import LoopctlError
from loopctl.loops.discovery import Entry, find_loops
from loopctl.loops.selection import select
from loopctl.repository import Repository, find_repository


def complete_id(incomplete: str) -> list[str]:
    try:
        entries = find_loops(find_repository(working_directory()))
    except (LoopctlError, OSError):
        return []
    # Shells expand what a completion returns.
    plain = (entry.id for entry in entries if all(c.isalnum() or c in "-_." for c in entry.id))
    return [loop_id for loop_id in plain if loop_id.startswith(incomplete)]


LoopId = Annotated[
    str | None,
    typer.Argument(metavar="[ID]", help="A loop's ID, or a unique prefix.", autocompletion=complete_id),
]


def choose_loop(repo: Repository, wanted: str | None, entries: list[Entry] | None = None) -> Entry:
    return select(
        repo, find_loops(repo) if entries is None else entries, wanted, _pick, os.path.realpath(working_directory())
    )


def _pick(candidates: list[Entry]) -> Entry | None:
    if not sys.stdin.isatty():
        return None
    numbered = {str(number): entry for number, entry in enumerate(candidates, 1)}
    output.note(
        *(f"{n:>3}  {entry.id}  ({entry.record.format}, {entry.record.progress})" for n, entry in numbered.items())
    )
    answer = output.ask("Which loop?")
    return numbered.get(answer) or next((entry for entry in candidates if entry.id == answer), None)
