"""What `start` says of how it read a plan."""

from loopctl.loops.plans.model import Plan, passed_over_in_short
from loopctl.loops.task_titles import without_own_number


def how_it_was_read(plan: Plan) -> list[str]:
    """A prompt that was typed has no family, and gets no line."""
    if not plan.family:
        return []
    line = f"Read as:  {plan.family}"
    if plan.passed_over:
        line += f"; {len(plan.passed_over)} not taken as tasks: {passed_over_in_short(plan.passed_over)}"
    return [line]


def task_list(plan: Plan) -> list[str]:
    lines = []
    for number, task in enumerate(plan.tasks, 1):
        status = "complete" if task.is_complete else "pending"
        lines.append(f"Task {number}: {without_own_number(task.name, number)} ({status})")
    for item in plan.passed_over:
        lines.append(f"Not a task: {item.text} ({item.why})")
    return lines
