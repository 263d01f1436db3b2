"""What `start` says of the loop that it began, or would begin."""

from loopctl.cli.render.new_worktree import what_it_has
from loopctl.cli.render.plan_report import how_it_was_read, task_list
from loopctl.loops.plans.to_json import task_as_json
from loopctl.operations.start import NewLoop
from loopctl.repository import Repository


def started_lines(repo: Repository, new: NewLoop) -> list[str]:
    return _summary("Queued" if new.after_id else "Started", repo, new)


def dry_run_lines(repo: Repository, new: NewLoop) -> list[str]:
    return _summary("Would start", repo, new) + task_list(new.plan)


def dry_run_json(new: NewLoop) -> dict[str, object]:
    return {
        "id": new.loop.id,
        "progress": new.loop.progress,
        "worktree": new.loop.worktree,
        "branch": new.loop.branch,
        "base": new.base,
        "after": new.after_id or None,
        "verify": new.verify,
        "setup": new.setup,
        "tasks": [task_as_json(task) for task in new.plan.tasks],
        "dry_run": True,
    }


def _summary(verb: str, repo: Repository, new: NewLoop) -> list[str]:
    beginning = f"the finished work of {new.after_id}" if new.after_id else new.base[:12]
    lines = [
        f"{verb} {new.loop.id} ({new.loop.progress})",
        f"Worktree: {repo.shown(new.loop.worktree)}",
        f"Branch:   {new.loop.branch}, from {beginning}",
    ]
    lines += how_it_was_read(new.plan)
    if new.setup:
        lines.append(f"Setup:    {new.setup}")
    if new.verify:
        lines.append(f"Verify:   {new.verify}")
    return lines + what_it_has(new.outlook)
