"""What `clean` says of its plan and its result."""

import os
from typing import Any

from loopctl.loops.discovery import LoopEntry
from loopctl.loops.model import Standing
from loopctl.operations.clean import archive_folder
from loopctl.operations.clean_branches import JudgedBranch
from loopctl.operations.clean_plan import CleanPlan, Removal
from loopctl.repository import Repository
from loopctl.system.printable import argument

_SHORT_ID = 10


def plan_lines(repo: Repository, plan: CleanPlan) -> list[str]:
    lines = []
    for removal in plan.removals:
        if removal.entry:
            lines += _loop_lines(repo, removal.entry, removal)
        if removal.worktree:
            lines += _worktree_lines(repo, removal)
    for path in plan.forgotten_worktrees:
        lines.append(f"Stop reporting the removed {repo.shown(path)}; `recover` can still restore it")
    for start in plan.cut_off_starts:
        lines.append(f"Remove what the cut-off start of {start.name} left unused")
    for path in plan.leftovers:
        lines.append(f"Remove the temporary folders of {repo.shown(path)}")
    lines += [_branch_line(plan, branch) for branch in plan.branches]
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
        "branches": [branch.name for branch in plan.branches],
        "not_landed": [removal.entry.id for removal in plan.removals if removal.entry and _has_not_landed(removal)],
        "logs": [log for removal in plan.removals for log in removal.logs],
        "checkpoints": plan.old_checkpoints,
        "kept": [str(kept) for kept in plan.kept],
    }


def _loop_lines(repo: Repository, entry: LoopEntry, removal: Removal) -> list[str]:
    archive = repo.shown(archive_folder(repo, entry))
    lines = [f"Remove loop {entry.id} ({_condition(entry)}); its state moves to {archive}"]
    if removal.work and _has_not_landed(removal):
        merge = f"loopctl merge {argument(entry.id)}"
        lines.append(f"  Its work has not landed on {removal.work.base}. To land it, run `{merge}` instead")
    if removal.work and removal.work.commit_elsewhere:
        lines.append(f"  Some of its work is not on its branch, but in {removal.work.commit_elsewhere[:_SHORT_ID]}")
    if removal.logs:
        names = ", ".join(os.path.basename(log) for log in removal.logs)
        lines.append(f"  Delete its logs in {repo.shown(os.path.dirname(removal.logs[0]))}: {names}")
    return lines


def _worktree_lines(repo: Repository, removal: Removal) -> list[str]:
    path = repo.shown(removal.worktree)
    lines = [f"Checkpoint and remove {path}"]
    if removal.has_uncommitted:
        recover = f"loopctl recover {argument(removal.worktree)}"
        lines.append(f"  Its uncommitted work will be only in that checkpoint; `{recover}` brings it back")
    lines += [f"  No checkpoint will hold {unsaved} ({why})" for unsaved, why in removal.unsaved]
    for copy in removal.repositories:
        lines.append(f"  Keep the unpushed commits of {copy.name} in {repo.shown(copy.kept_in)}")
    return lines


def _has_not_landed(removal: Removal) -> bool:
    return removal.work is not None and (removal.work.has_unlanded_commits or removal.work.has_uncommitted)


def _branch_line(plan: CleanPlan, branch: JudgedBranch) -> str:
    """Call a branch merged only if it is known to have had commits, and to have left nothing uncommitted."""
    works = [removal.work for removal in plan.removals if removal.entry and removal.entry.branch == branch.name]
    work = works[0] if works else None
    left_work_out = work is not None and work.has_uncommitted
    if branch.was_rewritten:
        kind = "branch" if left_work_out else "merged branch"
        was_at, landed_at = branch.tip[:_SHORT_ID], branch.landed_at[:_SHORT_ID]
        return f"Delete the {kind} {branch.name} (at {was_at}), squashed or rebased into {branch.base} at {landed_at}"
    if work and work.made_commits and not left_work_out:
        return f"Delete the merged branch {branch.name}"
    return f"Delete the branch {branch.name}, which has no commit that {branch.base} lacks"


def _condition(entry: LoopEntry) -> str:
    if entry.record_is_lost:
        return "its record is damaged"
    if entry.loss and not entry.finished:
        return "its state is lost, and `resume` could restore it"
    if entry.record.seen.standing is Standing.ACTIVE:
        return "unfinished"
    return str(entry.record.seen.standing or "finished")
