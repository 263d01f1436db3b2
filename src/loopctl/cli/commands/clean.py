"""`loopctl clean`."""

import sys
from typing import Annotated, Any

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.errors import UsageError
from loopctl.loops.discovery import find_loops
from loopctl.operations.clean import CleanPlan, apply_clean, archive_folder, plan_clean
from loopctl.repository import Repository

EXAMPLES = ("loopctl clean --dry-run", "loopctl clean", "loopctl clean dark-mode --yes")


def command(
    loop_id: LoopId = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int:
    """Remove finished and orphaned loops' worktrees, merged branches and old checkpoints."""
    repo, config = open_repository()
    entries = find_loops(repo)
    plan = plan_clean(repo, config, entries, choose_loop(repo, loop_id, entries) if loop_id is not None else None)
    has_work = bool(plan.removals or plan.removed or plan.branches or plan.checkpoints)
    (output.note if as_json else output.say)(*_lines(repo, plan), *([] if has_work else ["Nothing to clean"]))
    applies = has_work and not dry_run
    if applies and not yes:
        if not sys.stdin.isatty():
            raise UsageError("Nothing was removed, because there is no terminal to ask on", "Add --yes.")
        applies = output.confirm("Go ahead?")
    left = apply_clean(repo, config, plan) if applies else []
    if left:
        output.note(*(f"Error: could not remove {what}" for what in left), "Mend that, then run `loopctl clean` again.")
    if as_json:
        output.emit_json({**_described(plan), "applied": applies, "left": left}, ok=not left)
    elif applies and not left:
        output.say("Cleaned")
    return 1 if left else 0


def _lines(repo: Repository, plan: CleanPlan) -> list[str]:
    lines = []
    for removal in plan.removals:
        if entry := removal.entry:
            archive = repo.shown(archive_folder(repo, entry.record))
            is_lost = entry.loss and not entry.finished
            why = "its state is lost, and `resume` could restore it" if is_lost else entry.record.standing
            lines.append(f"Remove loop {entry.id} ({why}); its state moves to {archive}")
        if removal.worktree:
            lines.append(f"Checkpoint and remove {repo.shown(removal.worktree)}")
            lines += [f"  No checkpoint will hold {path} ({why})" for path, why in removal.unsaved]
    lines += [f"Stop reporting the removed {repo.shown(path)}; `recover` can still restore it" for path in plan.removed]
    lines += [f"Delete the merged branch {name}" for name in plan.branches]
    lines += [f"Drop {plan.checkpoints} old checkpoints"] if plan.checkpoints else []
    return lines + [f"Keep {what}" for what in plan.kept]


def _described(plan: CleanPlan) -> dict[str, Any]:
    return {
        "loops": [removal.entry.id for removal in plan.removals if removal.entry],
        "worktrees": [
            {"path": removal.worktree, "unsaved": [{"path": path, "why": why} for path, why in removal.unsaved]}
            for removal in plan.removals
            if removal.worktree
        ],
        "removed": plan.removed,
        "branches": plan.branches,
        "checkpoints": plan.checkpoints,
        "kept": plan.kept,
    }
