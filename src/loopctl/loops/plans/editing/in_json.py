"""Setting values in the text of a JSON file."""

import json
import re
from functools import cache

from loopctl.loops.json_text import Child, children, skip_separators
from loopctl.loops.plans.editing.edits import Assignment, Route, Splice, insertion

_FIRST_KEY = re.compile(r'\{(?P<space>\s*)"(?:[^"\\]|\\.)*+"(?P<colon>\s*:\s*)')


def splices_for(text: str, assignments: list[Assignment]) -> list[Splice]:
    @cache
    def children_at(route: Route) -> dict[str | int, Child]:
        return {child.key: child for child in children(text, start_of(route))}

    def start_of(route: Route) -> int:
        if not route:
            return skip_separators(text, 0)
        return children_at(route[:-1])[route[-1]].start

    return [_splice(text, start_of(each.table), children_at(each.table), each) for each in assignments]


def _splice(text: str, table_start: int, members: dict[str | int, Child], assignment: Assignment) -> Splice:
    value = json.dumps(assignment.value)
    if assignment.key in members:
        old = members[assignment.key]
        return Splice(old.start, old.end, value)
    layout = _FIRST_KEY.match(text, table_start)
    assert layout is not None, "A task has at least one key."
    space = layout["space"] or layout["colon"].partition(":")[2]
    end_of_last = max(member.end for member in members.values())
    return insertion(end_of_last, f",{space}{json.dumps(assignment.key)}{layout['colon']}{value}")
