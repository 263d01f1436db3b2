"""The loosely typed fields of other tools' JSON."""

import json
import re
from collections.abc import Collection
from typing import Any

from loopctl.loops.plans.faults import bad_plan, check_item_count
from loopctl.loops.plans.model import Task, paragraphs, task_name_from
from loopctl.loops.untrusted_values import COMPLETE, word

Table = dict[str, Any]

DONE = (*COMPLETE, "closed", "finished", "implemented", "pass", "passed", "passes", "passing", "verified")
PUT_OFF = ("deferred", "postponed", "on_hold")
"""The statuses of work that is still to be done, but not now."""
DROPPED = ("cancelled", "canceled", "skipped", "wontfix", "wont_do", "dropped", "obsolete", "removed")

_NAME_KEYS = ("title", "name", "feature", "story", "summary", "description", "task")
_DEPENDENCY_KEYS = ("dependencies", "dependsOn", "depends_on", "blockedBy", "blocked_by")
_BOOKKEEPING = re.compile(r"id|status|passes|priority|\w+(_at|At)")
_MAX_BULLET_DEPTH = 4
"""Each level of bullets indents every line in it, so deeper values are left as JSON."""
_RANK_BY_WORD = {"critical": 0, "urgent": 0, "high": 1, "medium": 2, "low": 3}


def tables_in(path: str, items: list[Any], noun: str) -> list[Table]:
    check_item_count(path, len(items))
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise bad_plan(path, f"{noun} {number} must be a set of keys and values")
    return items


def has_table_with(items: object, keys: Collection[str]) -> bool:
    """Tell whether this is a list in which some table has one of the keys."""
    if not isinstance(items, list):
        return False
    return any(isinstance(item, dict) and not item.keys().isdisjoint(keys) for item in items)


def text_at(table: Table, *keys: str) -> str:
    """Return the first of these values that is a text or a number."""
    for key in keys:
        text = _scalar(table.get(key))
        if text:
            return text
    return ""


def status_of(table: Table) -> str:
    return word(text_at(table, "status"))


def dependencies_of(table: Table) -> list[str]:
    ids: list[object] = []
    for key in _DEPENDENCY_KEYS:
        value = table.get(key)
        ids += value if isinstance(value, list) else [value]
    return [text for text in map(_scalar, ids) if text]


def rank_of(table: Table, *, default: float) -> float:
    """Read a priority such as 1, "P1" or "high". The lowest rank runs first."""
    priority = text_at(table, "priority").lower()
    number = re.fullmatch(r"p?(-?\d{1,18}(?:\.\d+)?)", priority)
    if number:
        return float(number[1])
    return _RANK_BY_WORD.get(priority, default)


def task_of(path: str, table: Table, owner: str, *, is_complete: bool, leave_out: Collection[str] = ()) -> Task:
    text = described(table, leave_out)
    if not text_at(table, *_NAME_KEYS):
        raise bad_plan(path, f"{owner} has no title or description")
    return Task(task_name_from(text), text, is_complete=is_complete, id=text_at(table, "id"))


def described(table: Table, leave_out: Collection[str] = ()) -> str:
    """Word a table for a prompt. Unknown fields are kept, since people add their own and mean them to be read."""
    name = text_at(table, *_NAME_KEYS)
    description = text_at(table, "description")
    shown = [name, description]
    parts = list(dict.fromkeys(shown))
    for key, value in table.items():
        if key in leave_out or key in _DEPENDENCY_KEYS or _BOOKKEEPING.fullmatch(key) or value in shown:
            continue
        parts.append(labelled(key, value))
    return paragraphs(*parts)


def labelled(key: str, value: object, depth: int = 0) -> str:
    """Word a field, as in `Test strategy: ...`. An empty one gives no text."""
    text = _worded(value, depth)
    if not text:
        return ""
    label = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key).strip().capitalize()
    separator = "\n" if isinstance(value, list | dict) or "\n" in text else " "
    return f"{label}:{separator}{text}"


def _bullet(text: str) -> str:
    return "- " + text.replace("\n", "\n  ").replace("\n  \n", "\n\n")


def _worded(value: object, depth: int) -> str:
    if isinstance(value, dict | list) and depth >= _MAX_BULLET_DEPTH:
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        points = [labelled(key, item, depth + 1) for key, item in value.items()]
    elif isinstance(value, list):
        points = [_worded(item, depth + 1) for item in value]
    else:
        return "" if value is None else str(value).strip()
    return "\n".join(_bullet(point) for point in points if point)


def _scalar(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip() if isinstance(value, str | int | float) else ""
