"""What `checkpoint` prints of a save, or of its dry run."""

from loopctl.cli import output
from loopctl.cli.render.checkpoint_parts import reason_lines, reasons_json
from loopctl.operations.checkpoint import SaveOutcome, SavePlan


def save_json(result: SavePlan | SaveOutcome) -> dict[str, object]:
    left_out = reasons_json(result.left_out)
    if isinstance(result, SavePlan):
        return {"files": result.files, "worktree": result.worktree, "left_out": left_out, "dry_run": True}
    return {
        "id": result.checkpoint_id,
        "created": result.created,
        "worktree": result.worktree,
        "left_out": left_out,
        "dry_run": False,
    }


def show_save(result: SavePlan | SaveOutcome) -> None:
    if isinstance(result, SavePlan):
        output.say(*_plan_lines(result))
    elif result.created:
        output.say(f"Saved checkpoint {result.checkpoint_id}")
    else:
        output.say(f"Nothing changed since checkpoint {result.checkpoint_id}")
    output.note(*reason_lines("Left out", result.left_out))


def _plan_lines(plan: SavePlan) -> list[str]:
    if not plan.files:
        return ["Would save a worktree with no uncommitted work"]
    return [f"Would save {path}" for path in plan.files]
