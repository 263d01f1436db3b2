"""What `restore` prints as it goes, and its JSON."""

from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.stored_format import ID_LENGTH
from loopctl.cli import output
from loopctl.cli.render.checkpoint_parts import checkpoint_json, reason_lines, reasons_json, unfinishable_restore_line
from loopctl.operations.restore import RepairFirst, RestoreOutcome
from loopctl.system.printable import argument
from loopctl.worktrees.repair.receipt import Receipt


class RestoreNarrator:
    """Tells the user of each stage of a restore. With JSON on stdout, only the commentary on stderr is wanted."""

    def __init__(self, *, shows_outcomes: bool) -> None:
        self._shows_outcomes = shows_outcomes

    def found_interrupted(self, checkpoint: Checkpoint) -> None:
        output.note(f"The restore of checkpoint {checkpoint.id} was interrupted")

    def cannot_finish_interrupted(self, worktree: str) -> None:
        output.note(unfinishable_restore_line(worktree))

    def repairing(self, progress: str) -> None:
        output.note(progress)

    def repaired(self, receipt: Receipt) -> None:
        output.note(*receipt.lines())

    def restored(self, outcome: RestoreOutcome) -> None:
        if self._shows_outcomes:
            _show_outcome(outcome)


def restore_json(result: RestoreOutcome | RepairFirst) -> dict[str, object]:
    if isinstance(result, RepairFirst):
        return {"checkpoint": checkpoint_json(result.checkpoint), "repair": result.diagnosis.as_json(), "dry_run": True}
    changes = result.restored.changes
    return {
        "checkpoint": checkpoint_json(result.restored.checkpoint),
        "worktree": result.worktree,
        "written": changes.written,
        "deleted": changes.deleted,
        "skipped": reasons_json(sorted(changes.skipped.items())),
        "index_restored": not changes.head_moved,
        "undo": result.restored.undo[:ID_LENGTH] or None,
        "dry_run": result.dry_run,
    }


def repair_first_lines(result: RepairFirst) -> list[str]:
    return [
        f"Would {result.diagnosis.remedy}, since {result.diagnosis.summary}",
        f"Would then restore {result.checkpoint.id}",
    ]


def _show_outcome(outcome: RestoreOutcome) -> None:
    changes = outcome.restored.changes
    if changes.nothing_differs:
        output.say(f"Nothing differs from checkpoint {outcome.restored.checkpoint.id}")
        output.note("`loopctl checkpoints` lists the others.")
    elif outcome.dry_run:
        output.say(*_plan_lines(outcome))
    else:
        output.say(_summary_line(outcome), _undo_line(outcome))
    output.note(*reason_lines("Not restored", sorted(changes.skipped.items())))
    if changes.head_moved:
        output.note("HEAD has moved since then. The branch and the index stay, so the files show as uncommitted.")


def _plan_lines(outcome: RestoreOutcome) -> list[str]:
    lines = []
    for path, entry in sorted(outcome.restored.changes.files.items()):
        verb = "write" if entry else "delete"
        lines.append(f"Would {verb} {path}")
    lines.append(f"Would restore checkpoint {outcome.restored.checkpoint.id} in {outcome.worktree}")
    return lines


def _summary_line(outcome: RestoreOutcome) -> str:
    changes = outcome.restored.changes
    counts = f"{len(changes.written)} written, {len(changes.deleted)} deleted"
    return f"Restored checkpoint {outcome.restored.checkpoint.id} in {outcome.worktree}: {counts}"


def _undo_line(outcome: RestoreOutcome) -> str:
    command = f"loopctl restore {outcome.restored.undo[:ID_LENGTH]}"
    if outcome.typed_paths:
        command += " -- " + " ".join(argument(path) for path in outcome.typed_paths)
    return f"To undo: {command}"
