"""Task Master's `tasks.json`: a list `tasks`, at the top or under each tag."""

from dataclasses import replace
from typing import Any

from loopctl.loops.plans.data import fields, own_keys
from loopctl.loops.plans.data.fields import Table
from loopctl.loops.plans.data.order import Item, in_running_order
from loopctl.loops.plans.editing.edits import Assignment, Route
from loopctl.loops.plans.faults import bad_plan
from loopctl.loops.plans.model import PassedOver, Plan, paragraphs
from loopctl.loops.plans.reading import Reading
from loopctl.loops.plans.syntax import DataFile

_TELLING_KEYS = ("dependencies", "details", "testStrategy", "subtasks", "priority")
_BOOKKEEPING = ("subtasks", "complexity", "recommendedSubtasks", "expansionPrompt", "previousStatus", "parentId")
_NOT_RUN = ("review", *fields.PUT_OFF, *fields.DROPPED)
_DEFAULT_TAG = "master"
_MEDIUM = 2


def read(file: DataFile) -> Reading[Assignment] | None:
    """Read the file, or return None if it is of another family."""
    data = file.data
    if not isinstance(data, dict):
        return None
    if _holds_tasks(data) and not any(own_keys.plan_key(key) in ("verify", "setup") for key in data):
        return _read_list(file.path, data, (), passed_over=[])
    tags = {tag: table for tag, table in data.items() if _holds_tasks(table)}
    if not tags:
        return None
    tag = _tag_to_run(file.path, list(tags))
    others = [item for other in tags if other != tag for item in _open_tasks(file.path, other, tags[other])]
    return _read_list(file.path, tags[tag], (tag,), passed_over=others)


def _holds_tasks(table: object) -> bool:
    if not isinstance(table, dict):
        return False
    tasks = table.get("tasks")
    return fields.has_table_with(tasks, ["id"]) and fields.has_table_with(tasks, _TELLING_KEYS)


def _tag_to_run(path: str, tags: list[str]) -> str:
    """The choice can't go by which tag has open tasks, or a loop that finished one tag would go on to the next."""
    if len(tags) == 1:
        return tags[0]
    if _DEFAULT_TAG in tags:
        return _DEFAULT_TAG
    problem = f"has tasks under several tags, and none is `{_DEFAULT_TAG}`: {', '.join(tags[:10])}"
    raise bad_plan(path, problem, otherwise="To run one tag, copy it to a file of its own.")


def _open_tasks(path: str, tag: str, table: Table) -> list[PassedOver]:
    why = f'under the tag "{tag[:80]}"'
    tasks = fields.tables_in(path, table["tasks"], "task")
    return [PassedOver(fields.text_at(task, "title"), why) for task in tasks if not _is_done(task)]


def _read_list(path: str, table: Table, route: Route, passed_over: list[PassedOver]) -> Reading[Assignment]:
    tasks = fields.tables_in(path, table["tasks"], "task")
    items = [_item(path, task, (*route, "tasks", index)) for index, task in enumerate(tasks)]
    about = table.get("metadata") or table.get("meta")
    title = fields.text_at(about, "projectName") if isinstance(about, dict) else ""
    if route not in ((), (_DEFAULT_TAG,)):
        title = str(route[0])
    plan = Plan([], family="Task Master", title=title, passed_over=passed_over, companions=("../docs",))
    return in_running_order(path, items, plan)


def _item(path: str, table: Table, route: Route) -> Item:
    status = fields.status_of(table)
    owner = f"task {fields.text_at(table, 'id')}"
    task = fields.task_of(path, table, owner, is_complete=_is_done(table), leave_out=_BOOKKEEPING)
    subtasks = table["subtasks"] if isinstance(table.get("subtasks"), list) else []
    open_subtasks = [(*route, "subtasks", index) for index, subtask in enumerate(subtasks) if _is_open(subtask)]
    return Item(
        replace(task, objective=paragraphs(task.objective, fields.labelled("subtasks", _worded(subtasks)))),
        depends_on=_needed_tasks(table),
        rank=fields.rank_of(table, default=_MEDIUM),
        ticks=[Assignment(each, "status", "done") for each in (route, *open_subtasks)],
        why_not_run=status.replace("review", "in review") if status in _NOT_RUN else "",
        is_put_off=status in fields.PUT_OFF,
    )


def _needed_tasks(table: Table) -> list[str]:
    """A dependency on the subtask 3.1 is one on task 3, unless this is task 3."""
    own_id = fields.text_at(table, "id")
    if "." in own_id:
        return fields.dependencies_of(table)
    return [id.partition(".")[0] for id in fields.dependencies_of(table) if not id.startswith(f"{own_id}.")]


def _worded(subtasks: list[Any]) -> list[object]:
    return [_subtask_text(subtask) if isinstance(subtask, dict) else subtask for subtask in subtasks]


def _subtask_text(subtask: Table) -> str:
    text = fields.described(subtask, leave_out=(*_BOOKKEEPING, "parentTaskId"))
    if _is_open(subtask):
        return text
    return f"({fields.status_of(subtask)}) {text}"


def _is_done(table: Table) -> bool:
    return fields.status_of(table) in fields.DONE


def _is_open(subtask: object) -> bool:
    if not isinstance(subtask, dict) or not subtask:
        return False
    return not _is_done(subtask) and fields.status_of(subtask) not in _NOT_RUN
