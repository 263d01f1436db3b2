"""`prd.json` and `feature_list.json`: lists of user stories or of features, each of which passes or doesn't yet."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from loopctl.loops.plans.data import fields
from loopctl.loops.plans.data.fields import Table
from loopctl.loops.plans.data.order import Item, in_running_order
from loopctl.loops.plans.editing.edits import Assignment, Route
from loopctl.loops.plans.faults import RepeatedText, check_item_count
from loopctl.loops.plans.model import Plan, paragraphs
from loopctl.loops.plans.reading import Reading
from loopctl.loops.plans.syntax import DataFile

_STORY_LISTS = ("userStories", "user_stories", "stories")
_FLAGS = ("passes", "passing", "passed", "done", "completed", "implemented")
_KEYS_OF_A_FEATURE = (*_FLAGS, "steps", "category", "acceptanceCriteria", "acceptance_criteria")
_TITLE_KEYS = ("project", "projectName", "project_name", "name", "title", "feature")
_MAX_GROUP_DEPTH = 4


class _List(NamedTuple):
    route: Route
    items: list[Any]
    group: str
    """The name and description of the phase or category that holds the list, if any does."""


def read(file: DataFile) -> Reading[Assignment] | None:
    """Read the file, or return None if it is of another family."""
    lists = list(_lists_in(file.data, ()))
    if not lists:
        return None
    check_item_count(file.path, sum(len(each.items) for each in lists))
    is_prd = any(key in _STORY_LISTS for key in lists[0].route)
    items = _items(file.path, lists, by_priority=is_prd)
    about = file.data if isinstance(file.data, dict) else {}
    plan = Plan(
        [],
        objective=_goal(about, lists) or None,
        family="prd.json" if is_prd else "feature list",
        title=fields.text_at(about, *_TITLE_KEYS),
        companions=("progress.txt",) if is_prd else ("app_spec.txt", "claude-progress.txt", "init.sh"),
    )
    return in_running_order(file.path, items, plan)


def _lists_in(value: object, route: Route) -> Iterator[_List]:
    """Find the lists at the top of the file, or else in groups such as `phases[].features`."""
    if len(route) > _MAX_GROUP_DEPTH:
        return
    if isinstance(value, list) and not route and _is_list_of_work("", value):
        yield _List(route, value, "")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _lists_in(item, (*route, index))
    elif isinstance(value, dict):
        yield from _lists_in_table(value, route)


def _lists_in_table(table: Table, route: Route) -> Iterator[_List]:
    is_item_of_a_list = any(isinstance(part, int) for part in route)
    keys = _keys_of_lists(table, is_group=is_item_of_a_list)
    if keys:
        group = _group_text(table) if route else ""
        for key in keys:
            yield _List((*route, key), table[key], group)
    elif "tasks" not in table:  # A table of other `tasks` belongs to another family.
        for key, item in table.items():
            yield from _lists_in(item, (*route, key))


def _keys_of_lists(table: Table, *, is_group: bool) -> list[str]:
    keys = [key for key, value in table.items() if _is_list_of_work(key, value)]
    for usual_keys in (_STORY_LISTS, ("features",)):
        if any(key in usual_keys for key in keys):
            return [key for key in keys if key in usual_keys]
    if is_group and not keys and fields.has_table_with(table.get("tasks"), ("id", "status")):
        return ["tasks"]
    return keys


def _is_list_of_work(key: str, value: object) -> bool:
    if fields.has_table_with(value, (*_STORY_LISTS, "features")):
        return False
    if key in (*_STORY_LISTS, "features"):
        return fields.has_table_with(value, ("id", "title", "name", "description", "passes"))
    if not key:
        return fields.has_table_with(value, _KEYS_OF_A_FEATURE)
    return fields.has_table_with(value, ["passes"])


def _group_text(group: Table) -> str:
    return paragraphs(fields.text_at(group, "title", "name", "category"), fields.text_at(group, "description", "goal"))


def _goal(about: Table, lists: list[_List]) -> str:
    holds_tasks = {str(each.route[0]) for each in lists if each.route}
    return fields.described(about, leave_out={*holds_tasks, "branchName", "version", "$schema"})


def _items(path: str, lists: list[_List], *, by_priority: bool) -> list[Item]:
    tables = [table for each in lists for table in fields.tables_in(path, each.items, "item")]
    done_word = _word_for_done(tables)
    repeated = RepeatedText(path)
    items: list[Item] = []
    for each in lists:
        for index, table in enumerate(each.items):
            item = _item(path, table, f"item {len(items) + 1}")
            item.ticks = [_tick(table, (*each.route, index), done_word)]
            if by_priority:
                item.rank = fields.rank_of(table, default=math.inf)
            repeated.count(each.group)
            objective = paragraphs(item.task.objective, fields.labelled("part of", each.group))
            items.append(replace(item, task=replace(item.task, objective=objective)))
    return items


def _item(path: str, table: Table, owner: str) -> Item:
    task = fields.task_of(path, table, owner, is_complete=_is_done(table), leave_out=_FLAGS)
    item = Item(task, depends_on=fields.dependencies_of(table))
    status = fields.status_of(table)
    if not task.is_complete and status in (*fields.PUT_OFF, *fields.DROPPED):
        item.why_not_run = status
        item.is_put_off = status in fields.PUT_OFF
    return item


def _flag_of(table: Table) -> str | None:
    """Return the key that says yes or no. Beside `passes`, such a word may as well hold a date or a list."""
    for key in _FLAGS:
        if key in table and (key == "passes" or isinstance(table[key], bool)):
            return key
    return None


def _is_done(table: Table) -> bool:
    flag = _flag_of(table)
    if flag:
        return fields.text_at(table, flag).lower() in ("true", "yes", "1")
    return fields.status_of(table) in fields.DONE


def _tick(table: Table, route: Route, done_word: str) -> Assignment:
    flag = _flag_of(table)
    if not flag and "status" in table:
        return Assignment(route, "status", done_word)
    return Assignment(route, flag or "passes", True)


def _word_for_done(tables: list[Table]) -> str:
    """Return the status that the file gives finished work, which is the one that its own scripts will know."""
    for table in tables:
        if fields.status_of(table) in fields.DONE:
            return fields.text_at(table, "status")
    if any(fields.status_of(table) == "failing" for table in tables):
        return "passing"
    return "done"
