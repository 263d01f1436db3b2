"""Which loop a command means."""

from collections.abc import Callable

from loopctl.errors import LoopctlError, UsageError
from loopctl.loops.discovery import Entry, Loss
from loopctl.loops.values import is_plain_name
from loopctl.repository import Repository, is_inside

Picker = Callable[[list[Entry]], Entry | None]


class NoLoopError(LoopctlError):
    kind = "not_found"


def select(repo: Repository, entries: list[Entry], wanted: str | None, pick: Picker, place: str = "") -> Entry:
    """Inside a loop's worktree, present or deleted, `place` decides."""
    candidates = _candidates(repo, entries, place) if wanted is None else _named(entries, wanted)
    if len(candidates) == 1:
        return candidates[0]
    if chosen := pick(candidates):
        return chosen
    listing = "".join(f"\n  {entry.id}  ({entry.record.format}, {entry.record.progress})" for entry in candidates)
    raise UsageError(f"Several loops match:{listing}", "Give one's ID, or a prefix that only it has.")


def _named(entries: list[Entry], wanted: str) -> list[Entry]:
    exact = [entry for entry in entries if entry.id == wanted]
    if matches := exact or [entry for entry in entries if wanted and entry.id.startswith(wanted)]:
        return matches
    if not is_plain_name(wanted):
        raise NoLoopError(f"`{wanted}` is not a loop ID: an ID is a name, not a path", "`loopctl status` lists them.")
    hint = "`loopctl status` lists the loops." if entries else "Begin one with `loopctl start`."
    # The loop may be there, in a file too damaged to give its name.
    unreadable = [entry.problem.message for entry in entries if entry.problem and not entry.record.key]
    raise NoLoopError("\n".join([f"No loop session found with the ID {wanted}", *unreadable]), hint)


def _candidates(repo: Repository, entries: list[Entry], place: str) -> list[Entry]:
    present = [entry for entry in entries if entry.loss in (None, Loss.CORRUPT)]
    if not present:
        lost = [entry.id for entry in entries if not entry.finished]
        revive = f"\n`loopctl resume ID` restores a lost one: {', '.join(lost)}." if lost else ""
        raise NoLoopError("No loop session found", f"Begin one with `loopctl start`.{revive}")
    here = [entry for entry in present if is_inside(place, entry.worktree) and not is_inside(repo.root, entry.worktree)]
    pool = here or present
    return [entry for entry in pool if not entry.finished] or pool
