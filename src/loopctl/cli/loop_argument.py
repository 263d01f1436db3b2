"""The ID argument: completing it, and asking which loop when it is left out."""

import re
import sys
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import working_directory
from loopctl.errors import LoopctlError
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.loops.model import Standing
from loopctl.loops.selection import NoLoopError, label_of, select
from loopctl.remote.address import has_remote
from loopctl.repository import Repository, find_repository, is_inside, real_path


def complete_id(incomplete: str) -> list[str]:
    try:
        entries = find_loops(find_repository(working_directory()))
    except (LoopctlError, OSError):
        return []
    # Shells expand what a completion returns, so only IDs with nothing to expand are offered.
    return [entry.id for entry in entries if entry.id.startswith(incomplete) and re.fullmatch(r"[\w.-]+", entry.id)]


LoopId = Annotated[
    str | None,
    typer.Argument(metavar="[ID]", help="A loop's ID, or a unique prefix.", autocompletion=complete_id),
]
LoopIds = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ID]...", help="Loops' IDs, or unique prefixes.", autocompletion=complete_id),
]


def choose_loop(repo: Repository, wanted: str | None, entries: list[LoopEntry] | None = None) -> LoopEntry:
    if entries is None:
        entries = find_loops(repo)
    try:
        return select(repo, entries, wanted, _ask_which, real_path(working_directory()))
    except NoLoopError as error:
        if has_remote(repo):
            error.hint += "\n`loopctl status --remote` lists what the remote has, and how to bring it here."
        raise


def choose_loops(repo: Repository, wanted: list[str] | None, entries: list[LoopEntry] | None = None) -> list[LoopEntry]:
    """Find every loop that is named, each once, so that a wrong ID is refused before a command acts on any.

    With no ID, this is the one loop that `choose_loop` takes.
    """
    if entries is None:
        entries = find_loops(repo)
    if not wanted:
        return [choose_loop(repo, None, entries)]
    chosen: list[LoopEntry] = []
    for loop_id in wanted:
        entry = choose_loop(repo, loop_id, entries)
        if not any(entry is earlier for earlier in chosen):
            chosen.append(entry)
    return chosen


def choose_finished_loop(repo: Repository, wanted: str | None) -> LoopEntry:
    """With no ID, take the loop whose worktree the user stands in, or else choose among those that are done.

    Other commands take the unfinished loop, which for `merge` and `pr` would land half-done work.
    """
    entries = find_loops(repo)
    if wanted is None:
        place = real_path(working_directory())
        with_branch = [entry for entry in entries if entry.loop and entry.worktree != repo.root]
        here = [entry for entry in with_branch if is_inside(place, entry.worktree)]
        done = [entry for entry in with_branch if entry.record.seen.standing is Standing.DONE]
        entries = here or done or entries
    return choose_loop(repo, wanted, entries)


def _ask_which(candidates: list[LoopEntry]) -> LoopEntry | None:
    if not sys.stdin.isatty():
        return None
    by_number = {str(number): entry for number, entry in enumerate(candidates, 1)}
    by_id = {entry.id: entry for entry in candidates}
    for number, entry in by_number.items():
        output.note(f"{number:>3}  {label_of(entry)}")
    answer = output.ask("Which loop?")
    return by_number.get(answer) or by_id.get(answer)
