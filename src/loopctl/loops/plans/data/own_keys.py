"""Plans in loopctl's own keys: settings, and a list called `tasks`."""

import difflib
from dataclasses import replace
from functools import lru_cache
from typing import Any

from loopctl.loops.plans.editing.edits import Assignment, Route
from loopctl.loops.plans.faults import bad_plan, check_item_count, no_tasks, too_large
from loopctl.loops.plans.model import Plan, Task, task_name_from
from loopctl.loops.plans.reading import Reading
from loopctl.loops.plans.syntax import DataFile
from loopctl.loops.untrusted_values import COMPLETE, whole_number, word

# These map each spelling of a key, in lower case and without separators, to its usual one.
_SHARED_KEYS = {
    "name": "name",
    "title": "name",
    "objective": "objective",
    "description": "objective",
    "prompt": "objective",
    "goal": "objective",
    "constraints": "constraints",
    "successcriteria": "successCriteria",
    "maxretries": "maxRetries",
    "verify": "verify",
}
_PLAN_KEYS = {**_SHARED_KEYS, "setup": "setup", "tasks": "tasks", "task": "tasks"}
_TASK_KEYS = {
    **_SHARED_KEYS,
    "promise": "completionPromise",
    "completionpromise": "completionPromise",
    "status": "status",
}
MAY_BE_LISTS = ("constraints", "successCriteria")
_OPEN_STATUSES = ("pending", "todo", "open", "in_progress")
_MAX_UNKNOWN_KEYS = 1000
_MAX_KEY_LENGTH = 100


def read(file: DataFile) -> Reading[Assignment]:
    reader = _Reader(file.path)
    table = {"tasks": file.data} if isinstance(file.data, list) else file.data or {}
    fields = reader.fields(table, _PLAN_KEYS, "the plan")
    items = fields.get("tasks")
    if not isinstance(items, list) or not items:
        raise no_tasks(file.path)
    check_item_count(file.path, len(items))
    tasks = [reader.task(item, f"task {number}") for number, item in enumerate(items, 1)]
    route = (_key_for("tasks", file.data, _PLAN_KEYS),) if isinstance(file.data, dict) else ()
    ticks = [_ticks((*route, index), item) for index, item in enumerate(items)]
    plan = replace(_plan_of(fields, reader.warnings), tasks=tasks, family="own keys", can_tick=any(ticks))
    return Reading(plan, ticks)


def read_settings(file: DataFile) -> Plan:
    """Read the keys of a plan whose tasks stand elsewhere."""
    reader = _Reader(file.path)
    return _plan_of(reader.fields(file.data, _PLAN_KEYS, "the plan"), reader.warnings)


def plan_key(key: str) -> str | None:
    """Return the usual spelling of one of a plan's keys, or None for any other."""
    return _PLAN_KEYS.get(_plain(key))


def is_about_running(key: str) -> bool:
    """Tell whether a key is, or was meant to be, one that only loopctl has a use for."""
    return _closest(_plain(key), ("verify", "setup", "maxretries")) is not None


def _plan_of(fields: dict[str, Any], warnings: list[str]) -> Plan:
    return Plan(
        tasks=[],
        name=fields.get("name"),
        objective=fields.get("objective"),
        constraints=fields.get("constraints"),
        max_retries=fields.get("maxRetries"),
        verify=fields.get("verify", ""),
        setup=fields.get("setup", ""),
        title=fields.get("name", ""),
        success_criteria=fields.get("successCriteria"),
        warnings=warnings,
        key_order=tuple(fields),
    )


def _ticks(route: Route, item: object) -> list[Assignment]:
    """A task that is only a text has nowhere to hold a status."""
    if not isinstance(item, dict):
        return []
    return [Assignment(route, _key_for("status", item, _TASK_KEYS), "complete")]


def _key_for(name: str, table: dict[str, object], known_keys: dict[str, str]) -> str:
    """Return a key as this table spells it, or should."""
    for key, value in table.items():
        if known_keys.get(_plain(key)) == name and (value or name == "status"):
            return key
    return name


def _plain(key: str) -> str:
    return word(key).replace("_", "")


@lru_cache(maxsize=_MAX_UNKNOWN_KEYS)
def _closest(spelling: str, known: tuple[str, ...]) -> str | None:
    close = difflib.get_close_matches(spelling[:_MAX_KEY_LENGTH], known, n=1, cutoff=0.8)
    return close[0] if close else None


class _Reader:
    def __init__(self, path: str) -> None:
        self._path = path
        self._unknown_keys: set[str] = set()
        self.warnings: list[str] = []

    def task(self, item: object, owner: str) -> Task:
        if isinstance(item, str):
            item = {"objective": item}
        fields = self.fields(item, _TASK_KEYS, owner)
        text = fields.get("objective") or fields.get("name")
        if not text:
            raise bad_plan(self._path, f"{owner} has no name or objective; text that holds a colon needs quotes")
        status = word(fields.get("status", "pending"))
        if status not in COMPLETE and status not in _OPEN_STATUSES:
            raise bad_plan(self._path, f"the status of {owner} must be `pending` or `complete`, not `{status}`")
        return Task(
            name=fields.get("name", task_name_from(text)),
            objective=fields.get("objective", text),
            is_complete=status in COMPLETE,
            constraints=fields.get("constraints"),
            success_criteria=fields.get("successCriteria"),
            promise=fields.get("completionPromise"),
            max_retries=fields.get("maxRetries"),
            verify=fields.get("verify", ""),
            key_order=tuple(fields),
        )

    def fields(self, table: object, known_keys: dict[str, str], owner: str) -> dict[str, Any]:
        """Return a table's checked values by the usual spelling of their keys. An empty value counts as not given."""
        if not isinstance(table, dict):
            raise bad_plan(self._path, f"{owner} must be a set of keys and values")
        fields: dict[str, Any] = {}
        for key, value in table.items():
            where = f"`{key}` in {owner}"
            spelling = _plain(key)
            if spelling not in known_keys:
                self._pass_over(spelling, known_keys, where)
                continue
            name = known_keys[spelling]
            if name in fields:
                raise bad_plan(self._path, f"{owner} gives its `{name}` twice, once as `{key}`")
            if value not in ("", None):
                fields[name] = self._value(name, value, where)
        return fields

    def _pass_over(self, spelling: str, known_keys: dict[str, str], where: str) -> None:
        """Warn of an unknown key, or refuse one that looks misspelt: a lost `verify` would let unverified work pass."""
        close = _closest(spelling, tuple(known_keys))
        if close:
            raise bad_plan(self._path, f"{where} is no key; did you mean `{known_keys[close]}`?")
        self._unknown_keys.add(spelling)
        if len(self._unknown_keys) > _MAX_UNKNOWN_KEYS:
            raise too_large(self._path, f"has more than the limit of {_MAX_UNKNOWN_KEYS:,} unknown keys")
        self.warnings.append(f"{self._path}: {where} is no key, and is passed over")

    def _value(self, name: str, value: object, where: str) -> object:
        if name == "tasks":
            return value
        if name == "maxRetries":
            return self._number(value, where)
        if name in MAY_BE_LISTS and isinstance(value, list):
            return [self._text(item, where) for item in value]
        return self._text(value, where)

    def _number(self, value: object, where: str) -> int:
        try:
            number = whole_number(value)
        except ValueError:
            number = None  # TOML can give a hexadecimal number that is too long to turn into text.
        if number is None:
            raise bad_plan(self._path, f"{where} must be a whole number")
        return number

    def _text(self, value: object, where: str) -> str:
        if not isinstance(value, str):
            raise bad_plan(self._path, f"{where} must be text; put it in quotes")
        return value.strip()
