"""The report that `resume` prints before it goes on."""

from loopctl.loops.resume_positions import IterationPosition, PhasePosition, Position, TaskPosition
from loopctl.repository import Repository


def report_lines(repo: Repository, position: Position) -> list[str]:
    match position:
        case TaskPosition():
            return _task_lines(position)
        case PhasePosition():
            return _phase_lines(repo, position)
        case IterationPosition():
            return _iteration_lines(repo, position)


def report_json(position: Position) -> dict[str, object]:
    match position:
        case TaskPosition():
            return {
                "previous_status": position.previous_status,
                "harness": position.harness,
                "task": position.task_number,
                "override": position.is_override,
                "tasks": position.task_count,
                "tasks_completed": position.completed_count,
            }
        case PhasePosition():
            return {
                "previous_status": position.previous_status,
                "phase": position.phase,
                "cycle": position.cycle,
                "max_cycles": position.max_cycles,
                "pr_url": position.pull_request or None,
                "tokens_used": position.tokens,
                "checkpoint_notes": position.has_notes,
            }
        case IterationPosition():
            return {
                "previous_status": position.previous_status,
                "iteration": position.iteration,
                "max_iterations": position.max_iterations,
            }


def _task_lines(position: TaskPosition) -> list[str]:
    task = f"Task {position.task_number} - {position.task_name}"
    if position.is_override:
        task += " (override)"
    if not position.has_task_left:
        task = "the end, since no task is left"
    lines = [
        "Task Harness Resumed",
        "====================",
        f"Session: {position.loop_id}",
        f"Harness: {position.harness}",
        f"Previous Status: {_previous_status(position)}",
        f"Resuming from: {task}",
        f"Progress: {position.completed_count}/{position.task_count} tasks previously completed",
    ]
    if position.failure:
        lines.append("Retry count reset to 0")
    return lines


def _previous_status(position: TaskPosition) -> str:
    if position.was_queued:
        return "queued"
    if position.was_interrupted:
        return "interrupted"
    if position.failure:
        reason = position.failure.reason or f"max retries on task {position.failure.task_number}"
        return f"{position.previous_status} ({reason})"
    return position.previous_status


def _phase_lines(repo: Repository, position: PhasePosition) -> list[str]:
    pull_request = position.pull_request or "not created yet"
    notes = "found" if position.has_notes else "not found"
    return [
        "Loop Resume",
        "───────────",
        f"Session:      {position.loop_id}",
        f"Status:       {position.previous_status}",
        f"Phase:        {position.phase}",
        f"Cycle:        {position.cycle} / {position.max_cycles}",
        f"Worktree:     {repo.shown(position.worktree)}",
        f"Branch:       {position.branch}",
        f"PR:           {pull_request}",
        f"Tokens used:  {position.tokens}",
        f"Checkpoint:   {notes}",
        "",
        f"Resuming from: {position.next_step}",
    ]


def _iteration_lines(repo: Repository, position: IterationPosition) -> list[str]:
    limit = position.max_iterations or "no limit"
    promise = position.promise or "none: it runs until stopped"
    return [
        "Ralph Loop Resume",
        "─────────────────",
        f"Loop:         {position.loop_id}",
        f"Status:       {position.previous_status}",
        f"Iteration:    {position.iteration} / {limit}",
        f"Promise:      {promise}",
        f"Worktree:     {repo.shown(position.worktree)}",
        "",
        f"Resuming from: iteration {position.iteration}",
    ]
