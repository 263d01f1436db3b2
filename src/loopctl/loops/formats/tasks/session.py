"""A session and its tasks: what their fields mean, and how they change as the tasks run."""

from typing import Any

from loopctl.loops.formats.tasks.field_spellings import Fields
from loopctl.loops.formats.tasks.json_file import JsonFile
from loopctl.loops.formats.tasks.validation import validate_session
from loopctl.loops.model import Standing, task_step_name
from loopctl.loops.planned_tasks import PlannedTask
from loopctl.loops.untrusted_values import COMPLETE, fold, timestamp, word

SKIPPED = "skipped"
TASK_STATUSES = ("pending", "in_progress", *COMPLETE, SKIPPED, "failed", "blocked", "cancelled", "running")

_STANDINGS = {
    **dict.fromkeys(COMPLETE, Standing.DONE),
    "cancelled": Standing.CANCELLED,
    "canceled": Standing.CANCELLED,
    "failed": Standing.FAILED,
    "blocked": Standing.BLOCKED,
}


class SessionTask(Fields):
    def __init__(self, index: int, data: dict[str, Any], *, snake_case: bool) -> None:
        super().__init__(data, snake_case=snake_case)
        self.index = index

    @property
    def ordinal(self) -> int:
        """The task's number as people see it, counted from 1."""
        return self.index + 1

    @property
    def name(self) -> str:
        return fold(self.text("name"))[:200] or fold(self.text("objective"))[:60] or f"Task {self.ordinal}"

    @property
    def status(self) -> str:
        return word(self.data["status"])

    @property
    def is_complete(self) -> bool:
        return self.status in COMPLETE

    @property
    def is_skipped(self) -> bool:
        return self.status == SKIPPED

    @property
    def is_open(self) -> bool:
        return not self.is_complete and not self.is_skipped

    @property
    def plan_key(self) -> str:
        """It is empty for a task that did not come from a plan."""
        return self.text("planKey")

    @property
    def plan_asks_more(self) -> bool:
        """Whether the plan's task grew, or was unticked, after this one had run."""
        return bool(self.get("planAsksMore"))

    @property
    def is_review(self) -> bool:
        return bool(self.get("reviewRound"))

    @property
    def is_of_review(self) -> bool:
        """Whether it is a review, or was made of one's findings."""
        return self.is_review or bool(self.get("fixesReview"))

    @property
    def retries(self) -> int:
        return self.number("retries") or 0


class Session(Fields):
    def __init__(self, file: JsonFile) -> None:
        super().__init__(file.data, snake_case="current_task_index" in file.data)
        validate_session(file, self)
        self.tasks = self._read_tasks()

    @property
    def status(self) -> str:
        return word(self.get("status"))

    @property
    def standing(self) -> Standing:
        return _STANDINGS.get(self.status, Standing.ACTIVE)

    @property
    def final_message(self) -> str:
        return fold(self.text("finalMessage"))

    @property
    def progress(self) -> str:
        return f"{len(self.completed_tasks())}/{len(self.tasks)} tasks"

    def completed_tasks(self) -> list[SessionTask]:
        return [task for task in self.tasks if task.is_complete]

    def planned_tasks(self) -> list[PlannedTask]:
        return [_as_planned(task) for task in self.tasks if task.plan_key]

    def first_open_task(self, start: int = 0) -> SessionTask | None:
        return next((task for task in self.tasks[start:] if task.is_open), None)

    def current_task(self) -> SessionTask:
        """Return the first open task from the stored one on, or else that one. Earlier ones were skipped on purpose."""
        stored = self.number("currentTaskIndex") or 0
        if stored >= len(self.tasks):
            stored = 0
        return self.first_open_task(stored) or self.tasks[stored]

    def max_retries(self, task: SessionTask) -> int | None:
        own = task.number("maxRetries")
        return self.number("maxRetries") if own is None else own

    def run_from(self, task: SessionTask) -> None:
        self.reopen()
        self._enter(task)

    def reopen(self) -> None:
        """Set the session running, whatever had ended it."""
        self.set("status", "running")
        self.delete("completedAt")
        self.delete("finalMessage")

    def replace_tasks(self, tasks: list[dict[str, Any]], current_index: int) -> None:
        self.set("tasks", tasks)
        self.set("currentTaskIndex", min(current_index, len(tasks) - 1))
        self.tasks = self._read_tasks()

    def append_task(self, task: dict[str, Any]) -> None:
        self.set("tasks", [*self.get("tasks"), task])
        self.tasks = self._read_tasks()

    def advance(self) -> None:
        """Put the current task in progress, or complete the session if none is left."""
        task = self.current_task()
        if task.is_open:
            self._enter(task)
        else:
            self.end("completed", self._completion_message())

    def end(self, status: str, message: str) -> None:
        self.set("status", status)
        self.set("completedAt", timestamp())
        self.set("finalMessage", message)

    def _read_tasks(self) -> list[SessionTask]:
        return [SessionTask(index, data, snake_case=self._snake_case) for index, data in enumerate(self.get("tasks"))]

    def _enter(self, task: SessionTask) -> None:
        for other in self.tasks:
            if other.status == "in_progress":
                other.set("status", "pending")
        task.set("status", "in_progress")
        task.delete("planAsksMore")
        self.set("currentTaskIndex", task.index)

    def _completion_message(self) -> str:
        outgrown = ", ".join(str(task.ordinal) for task in self.tasks if task.plan_asks_more)
        if outgrown:
            return f"{self._count_of_completed()}; the plan now asks more of task {outgrown} than was done"
        last = self.tasks[-1]
        if last.is_review and last.text("verdict") == "PASS" and not last.get("outdated"):
            return f"{self._count_of_completed()}, and the review passed"
        return self._count_of_completed()

    def _count_of_completed(self) -> str:
        skipped = len(self.tasks) - len(self.completed_tasks())
        if skipped:
            return f"{self.progress} completed, {skipped} skipped"
        if len(self.tasks) == 1:
            return "Task completed"
        return f"All {len(self.tasks)} tasks completed"


def _as_planned(task: SessionTask) -> PlannedTask:
    return PlannedTask(
        step_name=task_step_name(task.ordinal),
        key=task.plan_key,
        digest=task.text("planDigest"),
        id=task.text("planId"),
        name=task.text("name"),
        objective=task.text("objective"),
        is_open=task.is_open,
        is_done_as_worded=task.is_complete and not task.plan_asks_more,
    )
