"""A plan as JSON in our own keys, as a new loop stores it and `start --dry-run --json` prints it.

Commands are left out, because no state file may hold one.
"""

from collections.abc import Mapping

from loopctl.loops.plans.model import Plan, Task


def task_as_json(task: Task) -> dict[str, object]:
    details = {
        "constraints": task.constraints,
        "successCriteria": task.success_criteria,
        "completionPromise": task.promise,
        "maxRetries": task.max_retries,
    }
    return {
        "name": task.name,
        "objective": task.objective,
        **_given(details, task.key_order),
        "status": "complete" if task.is_complete else "pending",
    }


def shared_details_as_json(plan: Plan) -> dict[str, object]:
    """Return what the plan says about all its tasks."""
    details = {
        "objective": plan.objective,
        "constraints": plan.constraints,
        "successCriteria": plan.success_criteria,
        "maxRetries": plan.max_retries,
    }
    return _given(details, plan.key_order)


def _given(details: Mapping[str, object], key_order: tuple[str, ...]) -> dict[str, object]:
    """Keep the details that have a value, in the author's order as far as there is one."""
    keys = dict.fromkeys([*key_order, *details])
    return {key: details[key] for key in keys if details.get(key) is not None}
