"""The table that `checkpoints` prints, and its JSON."""

from loopctl.cli import output
from loopctl.cli.render.checkpoint_parts import checkpoint_json, unfinishable_restore_line
from loopctl.operations.list_checkpoints import ListedCheckpoint, Listing
from loopctl.repository import Repository

_HEADINGS = ("ID", "SAVED", "BRANCH", "FILES", "WHY")
_MESSAGE_WIDTH = 60


def listing_json(listing: Listing) -> dict[str, object]:
    return {"checkpoints": [_listed_json(listed) for listed in listing.checkpoints]}


def show_listing(repo: Repository, listing: Listing) -> None:
    if not listing.checkpoints:
        _show_empty(listing)
    elif listing.of_all_worktrees:
        rows = [[repo.shown(listed.worktree), *_row(listed)] for listed in listing.checkpoints]
        output.table(["WORKTREE", *_HEADINGS], rows)
    else:
        output.table(_HEADINGS, [_row(listed) for listed in listing.checkpoints])


def note_damaged_journals(listing: Listing) -> None:
    for worktree in listing.with_damaged_journal:
        output.note(unfinishable_restore_line(worktree))


def shortened(message: str) -> str:
    """Cut a note down to what fits in a table's cell."""
    first_line, _, other_lines = message.strip().partition("\n")
    if other_lines or len(first_line) > _MESSAGE_WIDTH:
        return first_line[:_MESSAGE_WIDTH] + "..."
    return first_line


def _listed_json(listed: ListedCheckpoint) -> dict[str, object]:
    return {
        **checkpoint_json(listed.checkpoint),
        "worktree": listed.worktree,
        "pinned": listed.pinned,
        "restore_interrupted": listed.restore_interrupted,
    }


def _show_empty(listing: Listing) -> None:
    if listing.of_all_worktrees:
        output.say("No checkpoints")
        output.note("`loopctl checkpoint` saves one.")
    else:
        output.say("No checkpoints here")
        output.note("`loopctl checkpoint` saves one, and --all lists other worktrees'.")


def _row(listed: ListedCheckpoint) -> list[str]:
    checkpoint = listed.checkpoint
    branch = checkpoint.branch or "(detached)"
    return [checkpoint.id, output.ago(checkpoint.time), branch, str(checkpoint.changes), _why(listed)]


def _why(listed: ListedCheckpoint) -> str:
    why = ""
    if listed.pinned:
        why += "[pinned] "
    if listed.restore_interrupted:
        why += "[restore interrupted] "
    why += listed.checkpoint.reason
    message = shortened(listed.checkpoint.message)
    if message:
        why += f": {message}"
    return why
