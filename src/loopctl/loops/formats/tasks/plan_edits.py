"""Bring a session's tasks into line with its plan. What lies behind the current task keeps its place and number."""

from typing import Any

from loopctl.loops.formats.tasks.session import SKIPPED, Session, SessionTask
from loopctl.loops.live_plan.digests import first_keys, goal_digest, new_key, task_digest, task_list_digest
from loopctl.loops.live_plan.matching import match_tasks
from loopctl.loops.live_plan.wording import has_more_boxes, is_only_renumbered, title_asks_for_more
from loopctl.loops.planned_tasks import Change, Moment, PlanChange
from loopctl.loops.plans.model import Plan, Task
from loopctl.loops.plans.to_json import shared_details_as_json, task_as_json

_WORDING = ("constraints", "successCriteria", "completionPromise")
_SHARED_WORDING = ("objective", "constraints", "successCriteria")


def first_tasks(plan: Plan) -> list[dict[str, object]]:
    return [_as_stored(task, key) for task, key in zip(plan.tasks, first_keys(plan), strict=True)]


def plan_digests(plan: Plan) -> dict[str, str]:
    return {"planGoal": goal_digest(plan), "planTasks": task_list_digest(plan)}


def follow_plan(session: Session, plan: Plan, moment: Moment) -> list[PlanChange]:
    """Change only the parts that changed in the plan, so that what was `set` in the session stays."""
    digests = plan_digests(plan)
    changes = []
    if session.get("planTasks") != digests["planTasks"]:
        changes += _follow_tasks(session, plan.tasks, moment)
    if session.get("planGoal") != digests["planGoal"]:
        _replace_wording(session.data, shared_details_as_json(plan), _SHARED_WORDING)
        changes.append(PlanChange(Change.GOAL))
    session.data.update(digests)
    return changes


def _follow_tasks(session: Session, tasks: list[Task], moment: Moment) -> list[PlanChange]:
    by_key = {stored.plan_key: stored for stored in session.tasks}
    found = {index: by_key[known.key] for index, known in sorted(match_tasks(session.planned_tasks(), tasks).items())}
    current = session.current_task()
    fixed_count = _count_of_fixed_tasks(session, moment)
    finishing = current if moment is Moment.FINISHING else None
    still_to_run = {stored for stored in session.tasks if stored.is_open and stored is not finishing}

    changes = []
    for index, stored in found.items():
        if stored in still_to_run:
            changes += _update_open(stored, tasks[index])
        else:
            changes += _update_finished(stored, tasks[index])

    in_plan = set(found.values())
    not_in_plan = [stored for stored in session.tasks if stored not in in_plan]
    removed = dict.fromkeys(stored for stored in not_in_plan if stored.plan_key and stored in still_to_run)
    for stored in removed:
        stored.set("status", SKIPPED)  # One that keeps its place can't be taken out.
        changes.append(PlanChange(Change.REMOVED, stored.name))

    added = {index: task for index, task in enumerate(tasks) if index not in found}
    changes += [PlanChange(Change.ADDED, task.name) for task in added.values() if not task.is_complete]
    movable = {index: stored for index, stored in found.items() if stored.index >= fixed_count}
    if _are_out_of_order([stored for stored in movable.values() if stored.is_open]):
        changes.append(PlanChange(Change.REORDERED))

    fixed = [stored.data for stored in session.tasks[:fixed_count]]
    ahead = {index: stored.data for index, stored in movable.items()} | _as_new_tasks(added, set(by_key))
    # A finished task that the plan lacks is kept, so that it won't run if it comes back.
    kept = [stored.data for stored in not_in_plan if stored.index >= fixed_count and stored not in removed]
    next_index = fixed_count if moment is Moment.BETWEEN_TASKS else current.index
    session.replace_tasks([*fixed, *(ahead[index] for index in sorted(ahead)), *kept], next_index)
    return changes


def _count_of_fixed_tasks(session: Session, moment: Moment) -> int:
    """Count the tasks, from the first on, that keep their places."""
    current = session.current_task()
    if moment is not Moment.BETWEEN_TASKS:
        return current.index + 1
    if current.is_open:
        return current.index
    return len(session.tasks)


def _update_open(stored: SessionTask, task: Task) -> list[PlanChange]:
    is_reworded = _is_reworded(stored, task)
    # An older tick is no news: it belongs to a task that the user chose to run again.
    is_newly_ticked = task.is_complete and not stored.get("planTicked")
    _take_wording(stored, task)
    if is_newly_ticked:
        stored.set("status", "complete")
        return [PlanChange(Change.TICKED, task.name)]
    if is_reworded:
        return [PlanChange(Change.REWORDED, task.name)]
    return []


def _update_finished(stored: SessionTask, task: Task) -> list[PlanChange]:
    """It never runs again, but nor is it ticked once the plan asks for something that was not done."""
    changes = []
    if task.is_complete:
        stored.delete("planAsksMore")
    elif not stored.is_skipped and _asks_for_more(stored, task):
        stored.set("planAsksMore", True)
        changes.append(PlanChange(Change.ASKS_MORE_TOO_LATE, task.name))
    elif not stored.is_skipped and _is_reworded(stored, task):
        changes.append(PlanChange(Change.REWORDED_TOO_LATE, task.name))
    _take_wording(stored, task)
    return changes


def _asks_for_more(stored: SessionTask, task: Task) -> bool:
    was_unticked = bool(stored.get("planTicked"))
    if was_unticked:
        return True
    if not _is_reworded(stored, task):
        return False
    old_name = stored.text("name")
    return title_asks_for_more(old_name, task.name) or has_more_boxes(stored.text("objective"), task.objective)


def _is_reworded(stored: SessionTask, task: Task) -> bool:
    if stored.text("planDigest") == task_digest(task):
        return False
    return not is_only_renumbered(stored.text("objective"), task.objective)


def _take_wording(stored: SessionTask, task: Task) -> None:
    stored.delete("planTicked")
    if task.is_complete:
        stored.set("planTicked", True)
    if stored.text("planDigest") != task_digest(task):
        wording = _as_stored(task, stored.plan_key)
        del wording["status"]
        _replace_wording(stored.data, wording, _WORDING)


def _are_out_of_order(tasks: list[SessionTask]) -> bool:
    indices = [task.index for task in tasks]
    return indices != sorted(indices)


def _as_new_tasks(tasks: dict[int, Task], taken_keys: set[str]) -> dict[int, dict[str, Any]]:
    new_tasks = {}
    for index, task in tasks.items():
        key = new_key(task, index, taken_keys)
        taken_keys.add(key)
        new_tasks[index] = _as_stored(task, key)
    return new_tasks


def _as_stored(task: Task, key: str) -> dict[str, object]:
    stored = {**task_as_json(task), "planKey": key, "planDigest": task_digest(task)}
    if task.id:
        stored["planId"] = task.id
    if task.is_complete:
        stored["planTicked"] = True
    return stored


def _replace_wording(stored: dict[str, Any], new: dict[str, object], optional_keys: tuple[str, ...]) -> None:
    for key in optional_keys:
        if key not in new:
            stored.pop(key, None)
    stored.update(new)
