"""The checks that a session file passes before any of it is believed. Each error names its line."""

import json

from loopctl.loops.formats.tasks.field_spellings import Fields
from loopctl.loops.formats.tasks.json_file import JsonFile
from loopctl.loops.model import bad_state
from loopctl.loops.untrusted_values import whole_number

_KIND_NAMES = {str: "a string", list: "a list", int: "a whole number"}


def validate_session(file: JsonFile, fields: Fields) -> None:
    session = _Checker(file, fields)
    session.require("status", str)
    session.require("tasks", list)
    tasks = fields.get("tasks")
    if not tasks:
        raise bad_state(file.path, "`tasks` is empty", file.line_of("tasks"))
    session.allow("worktreePath", str)
    session.allow("worktreeBranch", str)
    session.allow("currentTaskIndex", int)
    session.allow("maxRetries", int)
    for index, task in enumerate(tasks):
        _validate_task(file, index, task)


def _validate_task(file: JsonFile, index: int, data: object) -> None:
    if not isinstance(data, dict):
        raise bad_state(file.path, f"task {index + 1} must be an object", file.line_of("tasks", index))
    task = _Checker(file, Fields(data), task_index=index)
    task.require("status", str)
    task.allow("retries", int)
    task.allow("maxRetries", int)


class _Checker:
    """Checks the fields of the session, or of one of its tasks."""

    def __init__(self, file: JsonFile, fields: Fields, task_index: int | None = None) -> None:
        self._file = file
        self._fields = fields
        self._task_index = task_index

    def allow(self, name: str, kind: type) -> None:
        if self._fields.get(name) is not None:
            self.require(name, kind)

    def require(self, name: str, kind: type) -> None:
        key = self._fields.key(name)
        if key not in self._fields.data:
            self._refuse(key, "is missing")
        value = self._fields.data[key]
        if not _is_of_kind(value, kind):
            self._refuse(key, f"must be {_KIND_NAMES[kind]}, not {json.dumps(value)[:40]}")

    def _refuse(self, key: str, problem: str) -> None:
        if self._task_index is None:
            raise bad_state(self._file.path, f"`{key}` {problem}", self._file.line_of(key))
        line = self._file.line_of("tasks", self._task_index, key)
        raise bad_state(self._file.path, f"`{key}` of task {self._task_index + 1} {problem}", line)


def _is_of_kind(value: object, kind: type) -> bool:
    if kind is int:
        return whole_number(value) is not None
    return isinstance(value, kind)
