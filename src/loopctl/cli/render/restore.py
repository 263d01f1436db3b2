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


def restore_json(outcomes: list[RestoreOutcome]) -> dict[str, object]:
    """Paths may come from several checkpoints. `checkpoint` is then the last, and `undo` undoes them all."""
    first = outcomes[0]
    last = outcomes[-1]
    changes = [outcome.restored.changes for outcome in outcomes]
    return {
        "checkpoint": checkpoint_json(last.restored.checkpoint),
        "worktree": last.worktree,
        "written": sorted({path for each in changes for path in each.written}),
        "deleted": sorted({path for each in changes for path in each.deleted}),
        "skipped": reasons_json(sorted({item for outcome in outcomes for item in outcome.not_restored.items()})),
        "index_restored": not any(each.head_moved for each in changes),
        "undo": first.restored.undo[:ID_LENGTH] or None,
        "dry_run": last.dry_run,
    }


def repair_first_json(result: RepairFirst) -> dict[str, object]:
    return {"checkpoint": checkpoint_json(result.checkpoint), "repair": result.diagnosis.as_json(), "dry_run": True}


def repair_first_lines(result: RepairFirst) -> list[str]:
    return [
        f"Would {result.diagnosis.remedy}, since {result.diagnosis.summary}",
        f"Would then restore {result.checkpoint.id}",
    ]


def _show_outcome(outcome: RestoreOutcome) -> None:
    changes = outcome.restored.changes
    if changes.nothing_differs and not outcome.not_restored:
        output.say(f"Nothing differs from checkpoint {outcome.restored.checkpoint.id}")
        output.note("`loopctl undo` brings back lost work, and `loopctl checkpoints -- PATH` lists a file's versions.")
    elif outcome.dry_run:
        output.say(*_plan_lines(outcome))
    else:
        output.say(_summary_line(outcome), _undo_line(outcome))
    output.note(*reason_lines("Not restored", sorted(outcome.not_restored.items())))
    left_out = [(path, why) for path, why in sorted(changes.never_saved.items()) if path not in outcome.not_restored]
    output.note(*reason_lines("Left out of that checkpoint", left_out))
    if changes.head_moved:
        output.note("HEAD has moved since then. The branch and the index stay, so the files show as uncommitted.")


def _plan_lines(outcome: RestoreOutcome) -> list[str]:
    changes = outcome.restored.changes
    verbs = dict.fromkeys(changes.written, "write") | dict.fromkeys(changes.deleted, "delete")
    lines = [f"Would {verbs[path]} {path}" for path in sorted(verbs)]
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
