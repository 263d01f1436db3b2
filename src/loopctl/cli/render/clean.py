"""What `clean` says of its plan and its result."""

from typing import Any

from loopctl.loops.discovery import LoopEntry
from loopctl.operations.clean import archive_folder
from loopctl.operations.clean_plan import CleanPlan
from loopctl.repository import Repository


def plan_lines(repo: Repository, plan: CleanPlan) -> list[str]:
    lines = []
    for removal in plan.removals:
        if entry := removal.entry:
            archive = repo.shown(archive_folder(repo, entry))
            lines.append(f"Remove loop {entry.id} ({_condition(entry)}); its state moves to {archive}")
        if removal.worktree:
            lines.append(f"Checkpoint and remove {repo.shown(removal.worktree)}")
            lines += [f"  No checkpoint will hold {path} ({why})" for path, why in removal.unsaved]
            for copy in removal.repositories:
                lines.append(f"  Keep the unpushed commits of {copy.name} in {repo.shown(copy.kept_in)}")
    for path in plan.forgotten_worktrees:
        lines.append(f"Stop reporting the removed {repo.shown(path)}; `recover` can still restore it")
    for start in plan.cut_off_starts:
        lines.append(f"Remove what the cut-off start of {start.name} left unused")
    for path in plan.leftovers:
        lines.append(f"Remove the temporary folders of {repo.shown(path)}")
    lines += [f"Delete the merged branch {branch}" for branch in plan.branches]
    if plan.old_checkpoints:
        lines.append(f"Drop {plan.old_checkpoints} old checkpoints")
    lines += [f"Keep {kept}" for kept in plan.kept]
    if not plan.has_work:
        lines.append("Nothing to clean")
    return lines


def plan_json(plan: CleanPlan) -> dict[str, Any]:
    worktrees = []
    for removal in plan.removals:
        if removal.worktree:
            unsaved = [{"path": path, "why": why} for path, why in removal.unsaved]
            repositories = [{"name": copy.name, "kept_in": copy.kept_in} for copy in removal.repositories]
            worktrees.append({"path": removal.worktree, "unsaved": unsaved, "repositories": repositories})
    return {
        "loops": [removal.entry.id for removal in plan.removals if removal.entry],
        "worktrees": worktrees,
        "removed": plan.forgotten_worktrees,
        "cut_off_starts": [start.name for start in plan.cut_off_starts],
        "leftovers": plan.leftovers,
        "branches": plan.branches,
        "checkpoints": plan.old_checkpoints,
        "kept": [str(kept) for kept in plan.kept],
    }


def _condition(entry: LoopEntry) -> str:
    if entry.record_is_lost:
        return "its record is damaged"
    if entry.loss and not entry.finished:
        return "its state is lost, and `resume` could restore it"
    return str(entry.record.seen.standing or "finished")
