"""Work out which loop a command means."""

from collections.abc import Callable

from loopctl.errors import LoopctlError, UsageError
from loopctl.loops.cleaned_loops import last_cleaned
from loopctl.loops.discovery import LoopEntry, Loss
from loopctl.loops.untrusted_values import is_plain_name
from loopctl.repository import Repository, is_inside
from loopctl.system.printable import argument

Picker = Callable[[list[LoopEntry]], LoopEntry | None]


class NoLoopError(LoopctlError):
    kind = "not_found"


def select(repo: Repository, entries: list[LoopEntry], wanted: str | None, pick: Picker, place: str = "") -> LoopEntry:
    """Choose by ID or prefix, else by the worktree that `place` lies in, else the only unfinished one, else ask."""
    candidates = _likely(repo, entries, place) if wanted is None else _named(repo, entries, wanted)
    if len(candidates) == 1:
        return candidates[0]
    if chosen := pick(candidates):
        return chosen
    listing = "".join(f"\n  {label_of(entry)}" for entry in candidates)
    raise UsageError(f"Several loops match:{listing}", "Give one's ID, or a prefix that only it has.")


def label_of(entry: LoopEntry) -> str:
    return f"{entry.id}  ({entry.record.seen.format}, {entry.record.seen.progress_text})"


def _named(repo: Repository, entries: list[LoopEntry], wanted: str) -> list[LoopEntry]:
    if exact := [entry for entry in entries if entry.id == wanted]:
        return exact
    # After `merge auth`, the same ID typed again must not come to mean `auth-docs`.
    if cleaned := last_cleaned(repo, wanted):
        raise NoLoopError(
            f"No loop session found with the ID {wanted}: that loop was cleaned up",
            f"`loopctl start --after {argument(wanted)}` begins a new one from its work, "
            f"and `loopctl recover {argument(cleaned.branch)}` brings its worktree back.",
        )
    by_prefix = [entry for entry in entries if entry.id.startswith(wanted)]
    if wanted and by_prefix:
        return by_prefix
    if not is_plain_name(wanted):
        raise NoLoopError(f"`{wanted}` is not a loop ID: an ID is a name, not a path", "`loopctl status` lists them.")
    lines = [f"No loop session found with the ID {wanted}"]
    # The loop may be there, in a file too damaged to give its name.
    for entry in entries:
        problem = entry.state_problem or entry.record_problem
        if problem and not entry.is_identified:
            lines.append(problem.message)
    hint = "`loopctl status` lists the loops." if entries else "Begin one with `loopctl start`."
    raise NoLoopError("\n".join(lines), hint)


def _likely(repo: Repository, entries: list[LoopEntry], place: str) -> list[LoopEntry]:
    present = [entry for entry in entries if entry.loss in (None, Loss.CORRUPT)]
    if not present:
        hint = "Begin one with `loopctl start`."
        if lost := [entry.id for entry in entries if not entry.finished]:
            hint += f"\n`loopctl resume ID` restores a lost one: {', '.join(lost)}."
        raise NoLoopError("No loop session found", hint)
    in_own_worktree = [entry for entry in present if not is_inside(repo.root, entry.worktree)]
    here = [entry for entry in in_own_worktree if is_inside(place, entry.worktree)]
    candidates = here or present
    unfinished = [entry for entry in candidates if not entry.finished]
    return unfinished or candidates
