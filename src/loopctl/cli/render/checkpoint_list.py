"""The table that `checkpoints` prints, and its JSON."""

import time

from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.stored_format import MANUAL
from loopctl.cli import output
from loopctl.cli.render.checkpoint_parts import checkpoint_json, shortened, unfinishable_restore_line
from loopctl.cli.render.step_names import step_in_words
from loopctl.operations.list_checkpoints import ListedCheckpoint, Listing
from loopctl.repository import Repository

_HEADINGS = ("ID", "SAVED", "BRANCH", "FILES", "WHY")
_CLOCK_TOLERANCE_SECONDS = 60


def listing_json(listing: Listing) -> dict[str, object]:
    return {"checkpoints": [_listed_json(listed) for listed in listing.checkpoints]}


def show_listing(repo: Repository, listing: Listing) -> None:
    if not listing.checkpoints:
        _show_empty(listing)
        return
    headings = ["WORKTREE", *_HEADINGS] if listing.of_all_worktrees else _HEADINGS
    rows = []
    for run in _folded(listing):
        worktree = [repo.shown(run[0].worktree)] if listing.of_all_worktrees else []
        rows.append([*worktree, *_row(run)])
    output.table(headings, rows)


def note_damaged_journals(listing: Listing) -> None:
    for worktree in listing.with_damaged_journal:
        output.note(unfinishable_restore_line(worktree))


def _listed_json(listed: ListedCheckpoint) -> dict[str, object]:
    return {
        **checkpoint_json(listed.checkpoint),
        "worktree": listed.worktree,
        "pinned": listed.pinned,
        "restore_interrupted": listed.restore_interrupted,
        "changed_paths": list(listed.changed_paths),
    }


def _show_empty(listing: Listing) -> None:
    if listing.of_paths:
        output.say("No checkpoint has a change to those paths")
        output.note("Checkpoints leave out ignored files, and `git log -- PATH` has the committed versions.")
    elif listing.of_all_worktrees:
        output.say("No checkpoints")
        output.note("`loopctl checkpoint` saves one.")
    else:
        output.say("No checkpoints here")
        output.note("`loopctl checkpoint` saves one, and --all lists other worktrees'.")


def _folded(listing: Listing) -> list[list[ListedCheckpoint]]:
    """Group the checkpoints into rows. A run of those with nothing to tell them apart shares one."""
    runs: list[list[ListedCheckpoint]] = []
    for listed in listing.checkpoints:
        last = runs[-1][-1] if runs else None
        if last and last.worktree == listed.worktree and _holds_nothing(last) and _holds_nothing(listed):
            runs[-1].append(listed)
        else:
            runs.append([listed])
    return runs


def _holds_nothing(listed: ListedCheckpoint) -> bool:
    checkpoint = listed.checkpoint
    is_marked = listed.pinned or listed.restore_interrupted or checkpoint.reason == MANUAL
    return not (checkpoint.changes or checkpoint.message or listed.changed_paths or is_marked)


def _row(run: list[ListedCheckpoint]) -> list[str]:
    newest, *folded = run
    checkpoint = newest.checkpoint
    why = _why(newest)
    if folded:
        why += f" (and {len(folded)} before it with no uncommitted work)"
    return [checkpoint.id, _age(checkpoint), checkpoint.branch or "(detached)", str(checkpoint.changes), why]


def _age(checkpoint: Checkpoint) -> str:
    if checkpoint.time > time.time() + _CLOCK_TOLERANCE_SECONDS:
        return "clock ahead"
    return output.ago(checkpoint.time)


def _why(listed: ListedCheckpoint) -> str:
    marks = []
    if listed.pinned:
        marks.append("[pinned]")
    if listed.restore_interrupted:
        marks.append("[restore interrupted]")
    if listed.changed_paths and not any(listed.changed_paths.values()):
        marks.append("[deleted]")
    if listed.checkpoint.step:
        marks.append(f"{step_in_words(listed.checkpoint.step)},")
    return " ".join([*marks, _occasion(listed.checkpoint)])


def _occasion(checkpoint: Checkpoint) -> str:
    if checkpoint.message:
        return f"{checkpoint.reason}: {shortened(checkpoint.message)}"
    if checkpoint.command:
        return f"before `{shortened(checkpoint.command)}`"
    if checkpoint.after_command and checkpoint.reason.endswith(" hook"):
        return f"after `{shortened(checkpoint.after_command)}`"
    return checkpoint.reason
