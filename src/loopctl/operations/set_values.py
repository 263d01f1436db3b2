"""`loopctl set`: change values in a loop's state file, all or none."""

from contextlib import suppress

from loopctl.config import Config
from loopctl.errors import BadFileError, LoopctlError
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.locked_editing import editing, reread
from loopctl.loops.model import Loop
from loopctl.loops.save_state import save_worktree
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile


def set_values(repo: Repository, config: Config, entry: LoopEntry, values: dict[str, str], *, dry_run: bool) -> Loop:
    """Return the loop with the values set."""
    if entry.state_problem:
        raise entry.state_problem
    if dry_run:
        loop = reread(repo, entry.record)
        _assign(loop, values)
        return loop
    with editing(repo, entry.record) as (loop, _):
        _assign(loop, values)
    # The change must survive the loss of the file, as a driver's does.
    with suppress(LoopctlError):
        save_worktree(repo, config, loop.worktree, reason="set")
    return loop


def _assign(loop: Loop, values: dict[str, str]) -> None:
    """Set the values in memory, refusing any that would make the file unreadable, or another loop's."""
    for key, value in values.items():
        loop.set(key, value)
    try:
        read_back = type(loop)(loop.repo, loop.home, TextFile(loop.path, loop.encode()))
    except BadFileError as problem:
        raise LoopctlError(f"Nothing was set, because then: {problem.problem}", "Give another value.") from None
    if read_back.key != loop.key:
        raise LoopctlError("Nothing was set: that value is part of the loop's identity", "Edit the file instead.")
