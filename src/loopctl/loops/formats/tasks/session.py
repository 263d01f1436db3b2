"""A session and its tasks: what their fields mean, and how they change as the tasks run."""

from typing import Any

from loopctl.loops.formats.tasks.field_spellings import Fields
from loopctl.loops.formats.tasks.json_file import JsonFile
from loopctl.loops.formats.tasks.validation import validate_session
from loopctl.loops.model import Standing
from loopctl.loops.untrusted_values import COMPLETE, fold, timestamp, word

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
    def retries(self) -> int:
        return self.number("retries") or 0


class Session(Fields):
    def __init__(self, file: JsonFile) -> None:
        snake_case = "current_task_index" in file.data
        super().__init__(file.data, snake_case=snake_case)
        validate_session(file, self)
        self.tasks = [SessionTask(index, data, snake_case=snake_case) for index, data in enumerate(self.get("tasks"))]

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

    def first_open_task(self, start: int = 0) -> SessionTask | None:
        return next((task for task in self.tasks[start:] if not task.is_complete), None)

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
        """Set the session running at this task, whatever had ended it."""
        self.set("status", "running")
        self.delete("completedAt")
        self.delete("finalMessage")
        self._enter(task)

    def advance(self) -> None:
        """Put the current task in progress, or complete the session if none is left."""
        task = self.current_task()
        if task.is_complete:
            self.end("completed", self._completion_message())
        else:
            self._enter(task)

    def end(self, status: str, message: str) -> None:
        self.set("status", status)
        self.set("completedAt", timestamp())
        self.set("finalMessage", message)

    def _enter(self, task: SessionTask) -> None:
        for other in self.tasks:
            if other.status == "in_progress":
                other.set("status", "pending")
        task.set("status", "in_progress")
        self.set("currentTaskIndex", task.index)

    def _completion_message(self) -> str:
        skipped = len(self.tasks) - len(self.completed_tasks())
        if skipped:
            return f"{self.progress} completed, {skipped} skipped"
        if len(self.tasks) == 1:
            return "Task completed"
        return f"All {len(self.tasks)} tasks completed"
