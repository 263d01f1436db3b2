"""Plans in loopctl's own keys: settings, and a list called `tasks`."""

import difflib
from typing import Any

from loopctl.loops.plans.model import Plan, Task, task_name_from
from loopctl.loops.plans.syntax import DataFile, bad_plan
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
    "maxretries": "maxRetries",
    "verify": "verify",
}
_PLAN_KEYS = {**_SHARED_KEYS, "setup": "setup", "tasks": "tasks", "task": "tasks"}
_TASK_KEYS = {
    **_SHARED_KEYS,
    "promise": "completionPromise",
    "completionpromise": "completionPromise",
    "successcriteria": "successCriteria",
    "status": "status",
}
_MAY_BE_LISTS = ("constraints", "successCriteria")
_OPEN_STATUSES = ("pending", "todo", "open", "in_progress")


def read(file: DataFile) -> Plan:
    return _Reader(file.path).plan(file.data)


def is_objective_key(key: str) -> bool:
    return _SHARED_KEYS.get(word(key)) == "objective"


class _Reader:
    def __init__(self, path: str) -> None:
        self._path = path
        self._warnings: list[str] = []

    def plan(self, data: object) -> Plan:
        if isinstance(data, list):
            data = {"tasks": data}
        fields = self._fields(data or {}, _PLAN_KEYS, "the plan")
        return Plan(
            tasks=self._tasks(fields.get("tasks")),
            name=fields.get("name"),
            objective=fields.get("objective"),
            constraints=fields.get("constraints"),
            max_retries=fields.get("maxRetries"),
            verify=fields.get("verify", ""),
            setup=fields.get("setup", ""),
            family="loopctl",
            title=fields.get("name", ""),
            can_tick=True,
            warnings=self._warnings,
            key_order=tuple(fields),
        )

    def _tasks(self, items: object) -> list[Task]:
        if not isinstance(items, list) or not items:
            raise bad_plan(
                self._path,
                "has no tasks: it needs a list called `tasks`, or in Markdown lines like `- [ ] Do this`",
                otherwise='To run the whole file as one task: `loopctl start "$(cat FILE)"`.',
            )
        return [self._task(item, f"task {number}") for number, item in enumerate(items, 1)]

    def _task(self, item: object, owner: str) -> Task:
        if isinstance(item, str):
            item = {"objective": item}
        fields = self._fields(item, _TASK_KEYS, owner)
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

    def _fields(self, table: object, known_keys: dict[str, str], owner: str) -> dict[str, Any]:
        """Return a table's checked values by the usual spelling of their keys. An empty value counts as not given."""
        if not isinstance(table, dict):
            raise bad_plan(self._path, f"{owner} must be a set of keys and values")
        fields: dict[str, Any] = {}
        for key, value in table.items():
            where = f"`{key}` in {owner}"
            spelling = word(str(key)).replace("_", "")
            if spelling not in known_keys:
                self._pass_over(spelling, known_keys, where)
                continue
            name = known_keys[spelling]
            if name in fields:
                raise bad_plan(self._path, f"{owner} gives its `{name}` twice, once as `{key}`")
            if value != "":
                fields[name] = self._value(name, value, where)
        return fields

    def _pass_over(self, spelling: str, known_keys: dict[str, str], where: str) -> None:
        """Warn of an unknown key, or refuse one that looks misspelt: a lost `verify` would let unverified work pass."""
        close = difflib.get_close_matches(spelling, known_keys, n=1, cutoff=0.8)
        if close:
            raise bad_plan(self._path, f"{where} is no key; did you mean `{known_keys[close[0]]}`?")
        self._warnings.append(f"{self._path}: {where} is no key, and is passed over")

    def _value(self, name: str, value: object, where: str) -> object:
        if name == "tasks":
            return value
        if name == "maxRetries":
            return self._number(value, where)
        if name in _MAY_BE_LISTS and isinstance(value, list):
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
