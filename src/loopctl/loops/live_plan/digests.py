"""Short fingerprints of a plan's parts. They tell what the user changed in the plan from what was set in the state."""

import hashlib
import json
from collections.abc import Container

from loopctl.loops.plans.model import Plan, Task
from loopctl.loops.plans.to_json import shared_details_as_json, task_as_json


def task_digest(task: Task) -> str:
    wording = task_as_json(task)
    del wording["status"]
    return _digest(wording)


def task_list_digest(plan: Plan) -> str:
    return _digest([task_as_json(task) for task in plan.tasks])


def goal_digest(plan: Plan) -> str:
    return _digest(shared_details_as_json(plan))


def new_key(task: Task, position: int, taken: Container[str]) -> str:
    """Key a task by its first wording, so that one which is cut out and pasted back gets its verify command again."""
    key = task_digest(task)
    while key in taken:
        key = _digest([key, position])
    return key


def first_keys(plan: Plan) -> list[str]:
    keys: dict[str, None] = {}
    for position, task in enumerate(plan.tasks):
        keys[new_key(task, position, keys)] = None
    return list(keys)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
