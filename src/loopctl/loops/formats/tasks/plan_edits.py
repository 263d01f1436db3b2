"""Bring a session's tasks into line with its plan. What lies behind the current task keeps its place and number."""

from collections.abc import Iterable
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
    found = _find_in_session(session, tasks)
    added = {index: task for index, task in enumerate(tasks) if index not in found}
    # These are taken first, since the updates below change which tasks are open.
    still_to_run = _still_to_run(session, moment)
    fixed_count = _count_of_fixed_tasks(session, moment)
    next_index = fixed_count if moment is Moment.BETWEEN_TASKS else session.current_task().index

    changes = []
    for index, stored in found.items():
        if stored in still_to_run:
            changes += _update_open(stored, tasks[index])
        else:
            changes += _update_finished(stored, tasks[index])

    removed, kept = _tasks_not_in_plan(session, set(found.values()), still_to_run)
    for stored in removed:
        stored.set("status", SKIPPED)  # One that keeps its place can't be taken out.
        changes.append(PlanChange(Change.REMOVED, stored.name))
    changes += [PlanChange(Change.ADDED, task.name) for task in added.values() if not task.is_complete]
    if _are_out_of_order(found.values(), fixed_count):
        changes.append(PlanChange(Change.REORDERED))

    session.replace_tasks(_in_new_order(session, fixed_count, found, added, kept), next_index)
    return changes


def _find_in_session(session: Session, tasks: list[Task]) -> dict[int, SessionTask]:
    """Map each place in the plan, in order, to the session's task for it, where there is one."""
    by_key = {stored.plan_key: stored for stored in session.tasks}
    matches = match_tasks(session.planned_tasks(), tasks)
    return {index: by_key[matches[index].key] for index in sorted(matches)}


def _still_to_run(session: Session, moment: Moment) -> set[SessionTask]:
    open_tasks = {stored for stored in session.tasks if stored.is_open}
    if moment is Moment.FINISHING:
        open_tasks.discard(session.current_task())
    return open_tasks


def _tasks_not_in_plan(
    session: Session, in_plan: set[SessionTask], still_to_run: set[SessionTask]
) -> tuple[list[SessionTask], list[SessionTask]]:
    """Return the tasks that the user removed, and those to keep.

    A finished task is kept, so that it won't run if it comes back. So is one that never came from the plan.
    """
    removed = []
    kept = []
    for stored in session.tasks:
        if stored in in_plan:
            continue
        if stored.plan_key and stored in still_to_run:
            removed.append(stored)
        else:
            kept.append(stored)
    return removed, kept


def _in_new_order(
    session: Session, fixed_count: int, found: dict[int, SessionTask], added: dict[int, Task], kept: list[SessionTask]
) -> list[dict[str, Any]]:
    """List the tasks that keep their places, then the others in the plan's order, then those that the plan lacks."""
    fixed = [stored.data for stored in session.tasks[:fixed_count]]
    ahead = {index: stored.data for index, stored in found.items() if stored.index >= fixed_count}
    ahead.update(_as_new_tasks(added, {stored.plan_key for stored in session.tasks}))
    last = [stored.data for stored in kept if stored.index >= fixed_count]
    return [*fixed, *(ahead[index] for index in sorted(ahead)), *last]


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


def _are_out_of_order(tasks: Iterable[SessionTask], fixed_count: int) -> bool:
    indices = [task.index for task in tasks if task.is_open and task.index >= fixed_count]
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
