"""Bring a session's tasks into line with its plan. What lies behind the current task keeps its place and number."""

from typing import Any

from loopctl.loops.formats.tasks.session import SKIPPED, Session, SessionTask
from loopctl.loops.live_plan.digests import first_keys, goal_digest, new_key, task_digest, task_list_digest
from loopctl.loops.live_plan.matching import match_tasks
from loopctl.loops.planned_tasks import Change, PlanChange
from loopctl.loops.plans.model import Plan, Task
from loopctl.loops.plans.to_json import shared_details_as_json, task_as_json

_WORDING = ("constraints", "successCriteria", "completionPromise")
_SHARED_WORDING = ("objective", "constraints", "successCriteria")


def first_tasks(plan: Plan) -> list[dict[str, object]]:
    return [_as_stored(task, key) for task, key in zip(plan.tasks, first_keys(plan), strict=True)]


def plan_digests(plan: Plan) -> dict[str, str]:
    return {"planGoal": goal_digest(plan), "planTasks": task_list_digest(plan)}


def follow_plan(session: Session, plan: Plan, *, keep_current: bool) -> list[PlanChange]:
    """Change only the parts that changed in the plan, so that what was `set` in the session stays."""
    digests = plan_digests(plan)
    changes = []
    if session.get("planTasks") != digests["planTasks"]:
        changes += _Rearrangement(session, keep_current=keep_current).follow(plan.tasks)
    if session.get("planGoal") != digests["planGoal"]:
        _replace_wording(session.data, shared_details_as_json(plan), _SHARED_WORDING)
        changes.append(PlanChange(Change.GOAL))
    session.data.update(digests)
    return changes


class _Rearrangement:
    def __init__(self, session: Session, *, keep_current: bool) -> None:
        self._session = session
        self._changes: list[PlanChange] = []
        current = session.current_task()
        self._kept = current if keep_current else None
        self._first_movable = current.index
        if keep_current:
            self._first_movable += 1
        elif not current.is_open:
            self._first_movable = len(session.tasks)

    def follow(self, tasks: list[Task]) -> list[PlanChange]:
        session = self._session
        by_key = {task.plan_key: task for task in session.tasks}
        matches = match_tasks(session.planned_tasks(), tasks)
        found = {index: by_key[known.key] for index, known in matches.items()}

        ahead = []
        taken_keys = set(by_key)
        for index, task in enumerate(tasks):
            if index not in found:
                key = new_key(task, index, taken_keys)
                taken_keys.add(key)
                ahead.append(self._add(task, key))
                continue
            self._update(found[index], task)
            if self._is_movable(found[index]):
                ahead.append(found[index].data)
        self._note_reordering([found[index] for index in sorted(found)])

        found_indices = {task.index for task in found.values()}
        for left_over in session.tasks:
            if left_over.index not in found_indices:
                ahead += self._what_stays_of(left_over)

        behind = [task.data for task in session.tasks[: self._first_movable]]
        next_index = self._kept.index if self._kept else self._first_movable
        session.replace_tasks(behind + ahead, next_index)
        return self._changes

    def _is_movable(self, task: SessionTask) -> bool:
        return task.index >= self._first_movable

    def _is_still_to_run(self, task: SessionTask) -> bool:
        return task.is_open and task is not self._kept

    def _add(self, task: Task, key: str) -> dict[str, object]:
        if not task.is_complete:
            self._changes.append(PlanChange(Change.ADDED, task.name))
        return _as_stored(task, key)

    def _update(self, stored: SessionTask, task: Task) -> None:
        is_reworded = stored.text("planDigest") != task_digest(task)
        if is_reworded:
            wording = _as_stored(task, stored.plan_key)
            del wording["status"]
            _replace_wording(stored.data, wording, _WORDING)
        if self._is_still_to_run(stored):
            if task.is_complete:
                stored.set("status", "complete")
                self._changes.append(PlanChange(Change.TICKED, task.name))
            elif is_reworded:
                self._changes.append(PlanChange(Change.REWORDED, task.name))
        elif is_reworded and not task.is_complete and not stored.is_skipped:
            self._changes.append(PlanChange(Change.REWORDED_TOO_LATE, task.name))

    def _note_reordering(self, in_plan_order: list[SessionTask]) -> None:
        indices = [task.index for task in in_plan_order if task.is_open and self._is_movable(task)]
        if indices != sorted(indices):
            self._changes.append(PlanChange(Change.REORDERED))

    def _what_stays_of(self, task: SessionTask) -> list[dict[str, Any]]:
        """Deal with a task that the plan lacks. A finished one is kept, so that it won't run if it comes back."""
        is_removed = bool(task.plan_key) and self._is_still_to_run(task)
        if is_removed:
            self._changes.append(PlanChange(Change.REMOVED, task.name))
            task.set("status", SKIPPED)
        if self._is_movable(task) and not is_removed:
            return [task.data]
        return []


def _as_stored(task: Task, key: str) -> dict[str, object]:
    stored = {**task_as_json(task), "planKey": key, "planDigest": task_digest(task)}
    if task.id:
        stored["planId"] = task.id
    return stored


def _replace_wording(stored: dict[str, Any], new: dict[str, object], optional_keys: tuple[str, ...]) -> None:
    for key in optional_keys:
        if key not in new:
            stored.pop(key, None)
    stored.update(new)
