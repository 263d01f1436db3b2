"""Pieces of text and JSON that the commands on checkpoints share."""

from loopctl.checkpoints.model import Checkpoint

_NAMES_SHOWN = 20
_CELL_WIDTH = 60


def checkpoint_json(checkpoint: Checkpoint) -> dict[str, object]:
    return {
        "id": checkpoint.id,
        "commit": checkpoint.commit,
        "time": checkpoint.time,
        "branch": checkpoint.branch,
        "head": checkpoint.head,
        "reason": checkpoint.reason,
        "message": checkpoint.message,
        "changes": checkpoint.changes,
        "step": checkpoint.step,
        "command": checkpoint.command,
        "after_command": checkpoint.after_command,
    }


def shortened(text: str) -> str:
    """Cut a note or a command down to what fits in a table's cell."""
    first_line, _, other_lines = text.strip().partition("\n")
    if other_lines or len(first_line) > _CELL_WIDTH:
        return first_line[:_CELL_WIDTH] + "..."
    return first_line


def reasons_json(reasons: list[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"path": path, "why": why} for path, why in reasons]


def reason_lines(label: str, reasons: list[tuple[str, str]]) -> list[str]:
    """Give each of the first few paths a line with its reason, and count the rest."""
    lines = [f"{label}: {path} ({why})" for path, why in reasons[:_NAMES_SHOWN]]
    if len(reasons) > _NAMES_SHOWN:
        lines.append(f"{label}: {len(reasons) - _NAMES_SHOWN} more, which --json lists")
    return lines


def unfinishable_restore_line(worktree: str) -> str:
    return f"A restore in {worktree} was interrupted and can't be finished, so its files may be partly restored"
