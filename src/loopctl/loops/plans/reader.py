"""Reading a plan file and ticking its tasks. Its suffix gives the syntax, and its content the family."""

from collections.abc import Collection
from typing import Any

from loopctl.errors import BadFileError
from loopctl.loops.plans.data.families import read_data
from loopctl.loops.plans.editing import in_json, in_toml
from loopctl.loops.plans.editing.edits import Splice, spliced
from loopctl.loops.plans.faults import bad_plan
from loopctl.loops.plans.markdown.families import read_markdown
from loopctl.loops.plans.model import Plan, passed_over_in_short
from loopctl.loops.plans.reading import Reading
from loopctl.loops.plans.syntax import Syntax, check_size, parse_data, read_named_file, syntax_of
from loopctl.system.text_files import TextFile


def read_plan(path: str) -> Plan:
    """Read a plan that has an open task, or raise BadFileError."""
    plan = plan_in(read_named_file(path))
    if any(not task.is_complete for task in plan.tasks):
        return plan
    problem = "has only tasks that are ticked off already"
    if plan.passed_over:
        problem += f" (passed over: {passed_over_in_short(plan.passed_over)})"
    raise bad_plan(path, problem)


def plan_in(file: TextFile) -> Plan:
    """Read a plan whose tasks may all be done, or raise BadFileError."""
    return _read(file).plan


def with_ticks(file: TextFile, indices: Collection[int]) -> bytes:
    """Return the file's bytes with those of `plan_in(file).tasks` marked as done, and nothing else changed."""
    reading = _read(file)
    tasks = reading.plan.tasks
    to_tick = {index for index in indices if reading.ticks[index] and not tasks[index].is_complete}
    if to_tick:
        edits = [edit for index in to_tick for edit in reading.ticks[index]]
        ticked = file.encode_raw(spliced(file.raw, _splices_for(file, edits)))
        expected = [(task.name, task.is_complete or index in to_tick) for index, task in enumerate(tasks)]
        if _reads_as(TextFile(file.path, ticked), expected):
            return ticked
    return file.encode_raw(file.raw)


def _read(file: TextFile) -> Reading[Any]:
    if not file.text.strip():
        raise bad_plan(file.path, "is empty")
    syntax = syntax_of(file)
    check_size(file, syntax)
    if syntax is Syntax.MARKDOWN:
        return read_markdown(file)
    return read_data(parse_data(file, syntax), syntax)


def _splices_for(file: TextFile, edits: list[Any]) -> list[Splice]:
    match syntax_of(file):
        case Syntax.JSON:
            return in_json.splices_for(file.raw, edits)
        case Syntax.TOML:
            return in_toml.splices_for(file.raw, edits)
        case Syntax.YAML:
            from loopctl.loops.plans.editing import in_yaml  # Most plans hold no YAML, and its import is slow.

            return in_yaml.splices_for(file.raw, edits)
        case _:
            return edits


def _reads_as(file: TextFile, expected: list[tuple[str, bool]]) -> bool:
    """Tell whether an edit did only what it should. One that changes a YAML anchor also changes its aliases."""
    try:
        tasks = plan_in(file).tasks
    except BadFileError:
        return False
    return sorted((task.name, task.is_complete) for task in tasks) == sorted(expected)
