"""The `tasks` format: task-harness sessions."""

import json
import os
from typing import Any

from loopctl.errors import LoopctlError, NotResumableError, UsageError
from loopctl.loops.formats.tasks.field_spellings import Fields
from loopctl.loops.formats.tasks.json_file import JsonFile
from loopctl.loops.model import Choice, Loop, Result, Standing, Step, Stop
from loopctl.loops.places import TASK_SESSIONS, list_folder
from loopctl.loops.positions import Position
from loopctl.loops.values import COMPLETE, fold, timestamp, whole_number, word
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.text_files import TextFile

_OPEN = ("pending", "in_progress", "failed", "blocked", "cancelled", "running", "skipped")
_STANDINGS = {
    **dict.fromkeys(COMPLETE, Standing.DONE),
    **dict.fromkeys(("cancelled", "canceled"), Standing.CANCELLED),
    "failed": Standing.FAILED,
    "blocked": Standing.BLOCKED,
}
_STATUS_AFTER = {
    Stop.CANCELLED: "cancelled",
    Stop.FAILED: "failed",
    Stop.ERROR: "failed",
    Stop.BLOCKED: "blocked",
    Stop.STALLED: "blocked",
}
_EARLIER_TASKS_SHOWN = 20
_TEMPLATE = os.path.join(os.path.dirname(__file__), "templates", "task.md")


class TasksLoop(Loop):
    format = "tasks"
    needs_known_driver = True

    def __init__(self, repo: Repository, home: str, file: TextFile) -> None:
        super().__init__(repo, home, file)
        self.id = self.identity = self.guess_id(repo, home, file.path)
        self._file = JsonFile(file)
        self._snake_case = "current_task_index" in self._file.data
        self._session = Fields(self._file.data, snake_case=self._snake_case)
        self._validate()
        self._tasks = [Fields(task, snake_case=self._snake_case) for task in self._session.get("tasks")]
        self.worktree = home
        path, branch = self._session.text("worktreePath"), self._session.text("worktreeBranch")
        if path or branch:
            self.place_worktree(path, branch, lambda: self._file.line_of(self._session.key("worktreeBranch")))

    @classmethod
    def state_files(cls, checkout: str) -> list[str]:
        folder = os.path.join(checkout, TASK_SESSIONS)
        return [os.path.join(folder, name) for name in list_folder(folder) if name.endswith(".json")]

    @classmethod
    def guess_id(cls, repo: Repository, home: str, path: str) -> str:
        return os.path.basename(path).removesuffix(".json")

    @property
    def status(self) -> str:
        return word(self._session.get("status"))

    @property
    def standing(self) -> Standing:
        return _STANDINGS.get(self.status, Standing.ACTIVE)

    @property
    def progress(self) -> str:
        return f"{self._completed()}/{len(self._tasks)} tasks"

    @property
    def reason(self) -> str:
        return fold(self._session.text("finalMessage"))

    def resume(self, choice: Choice) -> Position:
        self._check_resumable(choice)
        chosen = self._chosen_index(choice)
        index = self._first_open() if chosen is None else chosen
        if index is None:
            raise NotResumableError(
                f"All {len(self._tasks)} tasks of {self.id} are complete",
                f"Run one again with `loopctl resume {argument(self.id)} --from-task N`, or see `loopctl start`.",
            )
        if self._is_complete(index):
            self.warnings.append(f"Task {index + 1} was previously completed, re-running")
        elif word(status := self._tasks[index].get("status")) not in _OPEN:
            self.warnings.append(f"Task {index + 1} has the unknown status `{status}`, which is not complete")
        report = self._report(index, override=chosen is not None)
        self._run_at(index)
        if self._retries(index):
            self._tasks[index].set("retries", 0)
        return report

    def step(self) -> Step:
        index = self._current()
        task = self._tasks[index]
        earlier = [f"- Task {i + 1}: {self._name(i)}" for i in range(len(self._tasks)) if self._is_complete(i)]
        limit = self._max_retries(index)
        return Step(
            name=f"task:{index + 1}",
            key=f"task:{index + 1}",
            title=f"Task {index + 1} of {len(self._tasks)}: {self._name(index)}",
            promise=fold(task.text("completionPromise")) or f"TASK {index + 1} COMPLETE",
            template=_TEMPLATE,
            fields={"objective": task.text("objective") or self._name(index)},
            references={
                "Constraints": f"{self._session.text('constraints')}\n{task.text('constraints')}".strip(),
                "Success criteria": task.text("successCriteria"),
                "The goal of all the tasks": self._session.text("objective"),
                "Tasks already complete": "\n".join(earlier[-_EARLIER_TASKS_SHOWN:]),
            },
            turns_left=None if limit is None else limit + 1 - self._retries(index),
            is_verified=True,
            publishes=self._first_open(index + 1) is None,
        )

    def begin_step(self) -> None:
        if self._is_complete(index := self._current()):
            self._finish()
        else:
            self._enter(index)

    def miss_turn(self) -> None:
        index = self._current()
        self._tasks[index].set("retries", self._retries(index) + 1)
        self.changed = True

    def complete_step(self, result: Result) -> None:
        self._tasks[self._current()].set("status", "complete")
        self.begin_step()

    def take_back_tick(self, step_name: str) -> bool:
        index = int(step_name.removeprefix("task:")) - 1
        if index >= len(self._tasks):
            return False
        if ticked := self.finished or (self.standing is Standing.ACTIVE and self._is_complete(index)):
            self._run_at(index)
        return ticked

    def stop(self, why: Stop, reason: str) -> None:
        if why is Stop.FAILED:
            self._tasks[index := self._current()].set("status", "failed")
            reason = f"max retries on task {index + 1}"
        if why in _STATUS_AFTER:
            self._end(_STATUS_AFTER[why], reason)

    def move_worktree(self, path: str) -> None:
        super().move_worktree(path)
        if (stored := self._session.text("worktreePath")) and os.path.realpath(os.path.join(self.home, stored)) != path:
            self._session.set("worktreePath", os.path.relpath(path, self.home))
            self.changed = True

    def set(self, key: str, value: str) -> None:
        node: Any = self._file.data
        *parents, last = key.split(".")
        for part in parents:
            slot = _slot(node, part, key)
            node = node[slot] if isinstance(node, list) else node.setdefault(slot, {})
        slot = _slot(node, last, key)
        old = node[slot] if isinstance(node, list) else node.get(slot)
        node[slot] = value if isinstance(old, str) else _typed(value)
        self.changed = True

    def encode(self) -> bytes:
        return self._file.encode()

    def _validate(self) -> None:
        self._check(self._session, (), "status", str, "a string", required=True)
        self._check(self._session, (), "tasks", list, "a list", required=True)
        if not (tasks := self._session.get("tasks")):
            raise self.bad("`tasks` is empty", self._file.line_of("tasks"))
        for name in ("worktreePath", "worktreeBranch"):
            self._check(self._session, (), name, str, "a string")
        for name in ("currentTaskIndex", "maxRetries"):
            self._check(self._session, (), name, int, "a whole number")
        for index, task in enumerate(tasks):
            if not isinstance(task, dict):
                raise self.bad(f"task {index + 1} must be an object", self._file.line_of("tasks", index))
            self._check(Fields(task), ("tasks", index), "status", str, "a string", required=True)
            for name in ("retries", "maxRetries"):
                self._check(Fields(task), ("tasks", index), name, int, "a whole number")

    def _check(
        self, fields: Fields, path: tuple[str | int, ...], name: str, kind: type, wanted: str, *, required: bool = False
    ) -> None:
        value = fields.data.get(key := fields.key(name))
        if value is None and not required:
            return
        if whole_number(value) is None if kind is int else not isinstance(value, kind):
            owner = f" of task {int(path[1]) + 1}" if path else ""
            problem = f"must be {wanted}, not {json.dumps(value)[:40]}" if key in fields.data else "is missing"
            raise self.bad(f"`{key}`{owner} {problem}", self._file.line_of(*path, key))

    def _check_resumable(self, choice: Choice) -> None:
        name = argument(self.id)
        if self.finished and not choice.reopen:
            again = f"To run a task of this one: `loopctl resume {name} --reopen --from-task N`."
            raise NotResumableError(
                f"Session {self.id} is already completed", f"Begin a new one with `loopctl start`. {again}"
            )
        if self.status == "running" and not choice.driver_is_gone:
            raise NotResumableError(
                f"Session {self.id} says it is running, and loopctl has no record of what drives it",
                f"If nothing does: `loopctl cancel {name}` and resume, or `loopctl resume {name} --force`.",
            )

    def _chosen_index(self, choice: Choice) -> int | None:
        for flag, value, first in (("--from-task", choice.task_number, 1), ("--from-index", choice.task_index, 0)):
            if value is not None:
                last = len(self._tasks) - 1 + first
                if not first <= value <= last:
                    raise LoopctlError(
                        f"{flag} {value} is out of range: the valid range is {first}-{last}",
                        f"`loopctl status {argument(self.id)}` shows where the loop stands.",
                    )
                return value - first
        return None

    def _report(self, index: int, *, override: bool) -> Position:
        previous = "interrupted" if self.status == "running" else self.status
        if failed := self.standing is Standing.FAILED:
            stopped_at = self._current()
            limit = self._max_retries(stopped_at)
            exhausted = bool(limit) and self._retries(stopped_at) >= (limit or 0)
            if self.reason and "retr" not in self.reason.lower() and not exhausted:
                previous += f" ({self.reason})"
            else:
                previous += f" (max retries on task {stopped_at + 1})"
        harness = self._session.get("harnessName")
        harness = fold(str((harness.get("name") if isinstance(harness, dict) else harness) or self.id))
        lines = (
            "Task Harness Resumed",
            "====================",
            f"Session: {self.id}",
            f"Harness: {harness}",
            f"Previous Status: {previous}",
            f"Resuming from: Task {index + 1} - {self._name(index)}{' (override)' if override else ''}",
            f"Progress: {self.progress} previously completed",
            *(["Retry count reset to 0"] if failed else []),
        )
        facts = {"previous_status": self.status, "harness": harness, "task": index + 1, "override": override}
        return Position(lines, facts | {"tasks": len(self._tasks), "tasks_completed": self._completed()})

    def _enter(self, index: int) -> None:
        for task in self._tasks:
            if word(task.get("status")) == "in_progress":
                task.set("status", "pending")
        self._tasks[index].set("status", "in_progress")
        self._session.set("currentTaskIndex", index)
        self.changed = True

    def _run_at(self, index: int) -> None:
        self._session.set("status", "running")
        self._session.delete("completedAt")
        self._session.delete("finalMessage")
        self._enter(index)

    def _finish(self) -> None:
        if skipped := len(self._tasks) - self._completed():
            self._end("completed", f"{self.progress} completed, {skipped} skipped")
        else:
            self._end("completed", f"All {len(self._tasks)} tasks completed" if self._tasks[1:] else "Task completed")

    def _end(self, status: str, message: str) -> None:
        self._session.set("status", status)
        self._session.set("completedAt", timestamp())
        self._session.set("finalMessage", message)
        self.changed = True

    def _current(self) -> int:
        """The first open task from the stored one on. Tasks before it were skipped on purpose."""
        stored = whole_number(self._session.get("currentTaskIndex")) or 0
        stored = stored if stored < len(self._tasks) else 0
        return stored if (index := self._first_open(stored)) is None else index

    def _first_open(self, start: int = 0) -> int | None:
        return next((i for i in range(start, len(self._tasks)) if not self._is_complete(i)), None)

    def _is_complete(self, index: int) -> bool:
        return word(self._tasks[index].data["status"]) in COMPLETE

    def _completed(self) -> int:
        return sum(map(self._is_complete, range(len(self._tasks))))

    def _name(self, index: int) -> str:
        task = self._tasks[index]
        return fold(task.text("name"))[:200] or fold(task.text("objective"))[:60] or f"Task {index + 1}"

    def _retries(self, index: int) -> int:
        return whole_number(self._tasks[index].get("retries")) or 0

    def _max_retries(self, index: int) -> int | None:
        own = whole_number(self._tasks[index].get("maxRetries"))
        return whole_number(self._session.get("maxRetries")) if own is None else own


def _slot(node: object, part: str, key: str) -> Any:
    if isinstance(node, dict) and part:
        return part
    if isinstance(node, list) and (index := whole_number(part)) is not None and index < len(node):
        return index
    raise UsageError(f"`{key}` leads nowhere at `{part}`", "List items count from 0, as in tasks.0.status.")


def _typed(value: str) -> object:
    """Numbers, booleans, lists and objects keep their JSON meaning; anything else is text."""
    try:
        parsed = json.loads(value)
        json.dumps(parsed, allow_nan=False)
    except (ValueError, RecursionError):
        return value
    return parsed
