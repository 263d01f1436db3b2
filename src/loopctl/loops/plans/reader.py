"""The task lists that `start` reads: TOML, YAML or a Markdown checklist."""

import difflib
import os
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

from loopctl.config import parse_toml
from loopctl.errors import BadFileError
from loopctl.loops.values import COMPLETE, whole_number, word
from loopctl.system.text_files import MAX_BYTES, TextFile, read_text

SUFFIXES = (".toml", ".yaml", ".yml", ".md", ".markdown")
_HINT = "Correct the plan, then run `loopctl start` again."
_AS_PROMPT = 'To run the whole file as one task: `loopctl start "$(cat FILE)"`.'
_SHARED_KEYS = {
    **dict.fromkeys(("name", "title"), "name"),
    **dict.fromkeys(("objective", "description", "prompt", "goal"), "objective"),
    "constraints": "constraints",
    "maxretries": "maxRetries",
    "verify": "verify",
}
_PLAN_KEYS = {**_SHARED_KEYS, "setup": "setup", "tasks": "tasks", "task": "tasks"}
_TASK_KEYS = {
    **_SHARED_KEYS,
    **dict.fromkeys(("promise", "completionpromise"), "completionPromise"),
    "successcriteria": "successCriteria",
    "status": "status",
}
_LISTS = ("constraints", "successCriteria")
_ITEM = re.compile(r"([ \t]*)(?:[-*+]|\d+[.)])\s+\[([ xX]?)\]\s+(\S.*)")


@dataclass
class TaskPlan:
    """`session` and `tasks` are in a task session's spelling. Commands are kept apart: no state file holds one."""

    session: dict[str, Any]
    tasks: list[dict[str, Any]]
    verify: str = ""
    setup: str = ""
    step_verify: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def read_named_file(path: str) -> TextFile:
    try:
        return read_text(path)
    except FileNotFoundError:
        raise BadFileError(path, "there is no such plan file", hint="Check the name, or give a prompt.") from None


def read_plan(path: str) -> TaskPlan:
    file = read_named_file(path)
    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".toml":
        return _Reader(path).plan(parse_toml(file))
    return _Reader(path).plan(_parse_yaml(path, file.text) if suffix in (".yaml", ".yml") else _parse_checklist(file))


class _Reader:
    def __init__(self, path: str) -> None:
        self._path = path
        self._warnings: list[str] = []
        self._characters = 0

    def plan(self, document: object) -> TaskPlan:
        session = self._fields(
            {"tasks": document} if isinstance(document, list) else document or {}, _PLAN_KEYS, "the plan"
        )
        if not isinstance(items := session.pop("tasks", None), list) or not items:
            raise self._bad(
                "has no tasks: it needs a list called `tasks`, or in Markdown lines like `- [ ] Do this`", _AS_PROMPT
            )
        tasks = [self._task(item, f"task {number}") for number, item in enumerate(items, 1)]
        if all(task["status"] == "complete" for task in tasks):
            raise self._bad("has only tasks that are ticked off already")
        step_verify = {f"task:{n}": command for n, task in enumerate(tasks, 1) if (command := task.pop("verify", ""))}
        verify, setup = session.pop("verify", ""), session.pop("setup", "")
        return TaskPlan(session, tasks, verify, setup, step_verify, self._warnings)

    def _task(self, item: object, owner: str) -> dict[str, Any]:
        task = self._fields({"objective": item} if isinstance(item, str) else item, _TASK_KEYS, owner)
        if not (text := task.get("objective") or task.get("name")):
            raise self._bad(f"{owner} has no name or objective; text that holds a colon needs quotes")
        if (given := word(task.pop("status", "pending"))) not in (*COMPLETE, "pending", "todo", "open", "in_progress"):
            raise self._bad(f"the status of {owner} must be `pending` or `complete`, not `{given}`")
        status = "complete" if given in COMPLETE else "pending"
        return {"name": text.partition("\n")[0][:80], "objective": text, **task, "status": status}

    def _fields(self, table: object, known: dict[str, str], owner: str) -> dict[str, Any]:
        if not isinstance(table, dict):
            raise self._bad(f"{owner} must be a set of keys and values")
        fields: dict[str, Any] = {}
        for key, value in table.items():
            plain = word(str(key)).replace("_", "")
            if not (name := known.get(plain)):
                # A misspelt `verify` would quietly let unverified work pass.
                if close := difflib.get_close_matches(plain, known, 1, 0.8):
                    raise self._bad(f"`{key}` in {owner} is no key; did you mean `{known[close[0]]}`?")
                self._warnings.append(f"{self._path}: `{key}` in {owner} is no key, and is passed over")
            elif name in fields:
                raise self._bad(f"{owner} gives its `{name}` twice, once as `{key}`")
            elif value != "":
                fields[name] = value if name == "tasks" else self._value(name, value, f"`{key}` in {owner}")
        return fields

    def _value(self, name: str, value: object, where: str) -> object:
        if name == "maxRetries":
            if isinstance(value, list | dict) or (number := whole_number(value)) is None:
                raise self._bad(f"{where} must be a whole number")
            return number
        if name in _LISTS and isinstance(value, list):
            return [self._text(item, where) for item in value]
        return self._text(value, where)

    def _text(self, value: object, where: str) -> str:
        if not isinstance(value, str):
            raise self._bad(f"{where} must be text; put it in quotes")
        self._characters += len(value) + 1
        if self._characters > MAX_BYTES:
            raise self._bad(f"expands to more than the limit of {MAX_BYTES >> 20} MiB")
        return value.strip()

    def _bad(self, problem: str, otherwise: str = "") -> BadFileError:
        return BadFileError(self._path, problem, hint=f"{_HINT} {otherwise}".strip())


def _parse_yaml(path: str, text: str) -> object:
    import yaml

    class Loader(yaml.BaseLoader):
        """Every scalar stays text, so a task called `no` or `1.10` keeps its name, and no key hides another."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            mapping, seen = super().construct_mapping(node, deep), set()
            for key, _ in node.value:
                if key.value in seen:
                    raise BadFileError(path, f"`{key.value}` is given twice", line=key.start_mark.line + 1, hint=_HINT)
                seen.add(key.value)
            return mapping

    try:
        return yaml.load(text, Loader)
    except RecursionError:
        raise BadFileError(path, "is nested too deeply", hint=_HINT) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        line = mark.line + 1 if (mark := getattr(error, "problem_mark", None)) else None
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise BadFileError(path, f"is not valid YAML: {problem}", line=line, hint=_HINT) from None


def _parse_checklist(file: TextFile) -> object:
    """An item's indented lines are its details, and all other prose is the goal."""
    front_matter = re.match(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", file.text, re.DOTALL)
    settings = _parse_yaml(file.path, f"\n{front_matter[1]}") if front_matter else {}
    if not isinstance(settings, dict):
        raise BadFileError(file.path, "its front matter must be a set of keys and values", line=1, hint=_HINT)
    goal: list[str] = []
    items: list[tuple[re.Match[str], list[str]]] = []
    target, fenced = goal, False
    for line in map(str.rstrip, file.text[front_matter.end() if front_matter else 0 :].split("\n")):
        indent = len(line) - len(line.lstrip())
        is_outer = bool(line) and not fenced and (target is goal or indent <= len(items[-1][0][1]))
        if is_outer and (item := _ITEM.match(line)):
            items.append((item, target := []))
            continue
        target = goal if is_outer else target
        target.append(line)
        fenced ^= line.lstrip().startswith(("```", "~~~"))
    tasks = [
        {"objective": f"{item[3]}\n{_joined(details)}", "status": "complete" if item[2].strip() else "pending"}
        for item, details in items
    ]
    has_goal = any(_SHARED_KEYS.get(word(key)) == "objective" for key in settings)
    return {**settings, **({} if has_goal else {"objective": _joined(goal)}), "tasks": tasks}


def _joined(lines: list[str]) -> str:
    return re.sub(r"\n{3,}", "\n\n", textwrap.dedent("\n".join(lines))).strip()
