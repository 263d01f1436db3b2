"""Reading a plan file: its suffix gives the syntax, and what was parsed gives the family."""

from collections.abc import Collection

from loopctl.loops.plans.editing import in_json, in_toml, in_yaml
from loopctl.loops.plans.editing.edits import Assignment, spliced
from loopctl.loops.plans.families import checklist, own_keys
from loopctl.loops.plans.model import Plan
from loopctl.loops.plans.syntax import DataFile, MarkdownFile, bad_plan, parse_plan_file, read_named_file
from loopctl.system.text_files import TextFile


def read_plan(path: str) -> Plan:
    """Read a plan that has an open task, or raise BadFileError."""
    plan = plan_in(read_named_file(path))
    if all(task.is_complete for task in plan.tasks):
        raise bad_plan(path, "has only tasks that are ticked off already")
    return plan


def plan_in(file: TextFile) -> Plan:
    """Read a plan whose tasks may all be done, or raise BadFileError."""
    parsed = parse_plan_file(file)
    match parsed:
        case DataFile():
            return own_keys.read(parsed)
        case MarkdownFile():
            return checklist.read(parsed)


def with_ticks(file: TextFile, indices: Collection[int]) -> bytes:
    """Return the file's bytes with those of `plan_in(file).tasks` marked as done, and nothing else changed."""
    tasks = plan_in(file).tasks
    indices = [index for index in indices if not tasks[index].is_complete]
    parsed = parse_plan_file(file)
    if isinstance(parsed, MarkdownFile):
        return file.encode_raw(checklist.ticked(file.raw, parsed.body, indices))
    route = ("tasks",) if isinstance(parsed.data, dict) else ()
    items = parsed.data["tasks"] if isinstance(parsed.data, dict) else parsed.data
    assert isinstance(items, list)
    tables = [(*route, index) for index in indices if isinstance(items[index], dict)]
    editor = {"toml": in_toml, "json": in_json}.get(file.path[-4:].lower(), in_yaml)
    splices = editor.splices_for(file.raw, [Assignment(table, "status", "complete") for table in tables])
    return file.encode_raw(spliced(file.raw, splices))
