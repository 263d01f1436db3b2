"""The issues that beads exports. Its database is the truth and overwrites the export, so nothing is ticked."""

from dataclasses import replace

from loopctl.loops.plans.data import fields
from loopctl.loops.plans.data.fields import Table
from loopctl.loops.plans.data.order import Item, in_running_order
from loopctl.loops.plans.editing.edits import Assignment
from loopctl.loops.plans.faults import RepeatedText, bad_plan
from loopctl.loops.plans.model import Plan, paragraphs
from loopctl.loops.plans.reading import Reading
from loopctl.loops.plans.syntax import DataFile

_TEXT_KEYS = ("id", "title", "description", "design", "acceptance_criteria", "notes")
_KINDS_OF_RECORD = ("molecule", "gate", "message", "event", "agent", "role", "convoy")
"""The types of issue in which beads keeps its own affairs."""
_USUAL_PRIORITY = 2


def recognises(file: DataFile) -> bool:
    """Tell whether a JSON file is a list of issues, as `bd list --json` prints it."""
    return fields.has_table_with(file.data, ["issue_type"])


def read(file: DataFile) -> Reading[Assignment]:
    assert isinstance(file.data, list)
    tables = fields.tables_in(file.path, file.data, "line")
    # A merge can leave an issue twice, and then the later line counts.
    issues = {fields.text_at(table, "id"): table for table in tables if table.get("_type", "issue") == "issue"}
    if not issues or "" in issues:
        raise bad_plan(file.path, "has no tasks: each line must be a beads issue, with an `id` and a `title`")
    items = {id: _item(file.path, issue) for id, issue in issues.items()}
    _join_epics(file.path, issues, items)
    return in_running_order(file.path, list(items.values()), Plan([], family="beads"))


def _item(path: str, issue: Table) -> Item:
    status = fields.status_of(issue)
    text = {key: issue.get(key) for key in _TEXT_KEYS} | {"comments": _comments(issue)}
    owner = f"issue {fields.text_at(issue, 'id')}"
    parents = set(_linked(issue, "parent-child"))
    return Item(
        fields.task_of(path, text, owner, is_complete=status in (*fields.DONE, "tombstone")),
        depends_on=[id for id in _linked(issue, "blocks") if id not in parents],
        rank=fields.rank_of(issue, default=_USUAL_PRIORITY),
        why_not_run=_why_not_run(issue),
        is_put_off=status in fields.PUT_OFF,
    )


def _why_not_run(issue: Table) -> str:
    status = fields.status_of(issue)
    kind = fields.text_at(issue, "issue_type")
    if status == "tombstone":
        return "deleted"
    if kind == "epic":
        return "an epic"
    if kind in _KINDS_OF_RECORD or issue.get("is_template") or issue.get("ephemeral"):
        return "a record of beads' own"
    return status if status in (*fields.PUT_OFF, "pinned") else ""


def _join_epics(path: str, issues: dict[str, Table], items: dict[str, Item]) -> None:
    """Give each child its epic's text and blockers, and have what waits for an epic wait for its children."""
    children: dict[str, list[str]] = {}
    for id, issue in issues.items():
        for parent in _linked(issue, "parent-child")[:1]:
            if parent in issues and issues[parent].get("issue_type") == "epic":
                children.setdefault(parent, []).append(id)
    texts = {id: fields.labelled("part of the epic", items[id].task.objective) for id in children}
    repeated = RepeatedText(path)
    for epic_id, child_ids in children.items():
        epic = items[epic_id]
        blockers = sorted(set(epic.depends_on) - set(child_ids))
        for child in (items[id] for id in child_ids):
            repeated.count(texts[epic_id] + " ".join(blockers))
            child.task = replace(child.task, objective=paragraphs(child.task.objective, texts[epic_id]))
            child.depends_on = child.depends_on + [id for id in blockers if id != child.task.id]
    for epic_id, child_ids in children.items():
        items[epic_id].depends_on += child_ids


def _linked(issue: Table, kind: str) -> list[str]:
    links = _tables_at(issue, "dependencies")
    return [fields.text_at(link, "depends_on_id") for link in links if link.get("type") == kind]


def _comments(issue: Table) -> list[str]:
    return [fields.text_at(comment, "text") for comment in _tables_at(issue, "comments")]


def _tables_at(issue: Table, key: str) -> list[Table]:
    value = issue.get(key)
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]
