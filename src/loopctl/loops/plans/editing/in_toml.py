"""Setting values in the text of a TOML file. tomlkit gives no offsets, and regroups tables when it writes."""

import json
import re
import tomllib
from collections import Counter, deque
from dataclasses import dataclass, field

from loopctl.loops.plans.editing.edits import Assignment, Route, Splice, insertion, line_after

_TOKEN = re.compile(
    r"""
      \#[^\r\n]*                            # A comment.
    | "{3}(?:[^\\]|\\.)*?"{3,5}             # The four kinds of string.
    | '{3}.*?'{3,5}
    | "(?:[^"\\]|\\.)*+"
    | '[^']*'
    | \d{4}-\d\d-\d\d[ ]\d\d:[\w:.+-]+      # A date and time, which is the only bare value with a space.
    | [\[\]{},=]
    | [^\s\[\]{},=\#"']+                    # Any other bare value, or part of a key.
    """,
    re.DOTALL | re.VERBOSE,
)


@dataclass
class _Table:
    is_inline: bool
    values: dict[Route, tuple[int, int]] = field(default_factory=dict)
    """The offsets of each value, by its key."""
    start_of_last_key: int = 0


def splices_for(text: str, assignments: list[Assignment]) -> list[Splice]:
    tables = _Scanner(text).tables()
    return [_splice(text, tables[each.table], each) for each in assignments if each.table in tables]


def _splice(text: str, table: _Table, assignment: Assignment) -> Splice:
    value = json.dumps(assignment.value)
    if (assignment.key,) in table.values:
        start, end = table.values[(assignment.key,)]
        if text[start] == "'":
            value = value.replace('"', "'")
        return Splice(start, end, value)
    entry = f"{assignment.key} = {value}"
    _, end_of_last = max(table.values.values())
    if table.is_inline:
        return insertion(end_of_last, f", {entry}")
    start_of_line = text.rfind("\n", 0, table.start_of_last_key) + 1
    indent = text[start_of_line : table.start_of_last_key].rpartition("\r")[2]
    return line_after(text, end_of_last, indent + entry)


class _Scanner:
    """Finds the tables in a text that is known to be valid TOML."""

    def __init__(self, text: str) -> None:
        self._tokens = deque(token for token in _TOKEN.finditer(text) if not token[0].startswith("#"))
        self._tables: dict[Route, _Table] = {(): _Table(is_inline=False)}
        self._array_lengths: Counter[Route] = Counter()

    def tables(self) -> dict[Route, _Table]:
        route: Route = ()
        while self._tokens:
            if self._take("["):
                route = self._header()
                self._tables[route] = _Table(is_inline=False)
            else:
                self._entry(route)
        return self._tables

    def _header(self) -> Route:
        is_array = self._take("[")
        *parents, name = self._key(until="]")
        route: Route = ()
        for parent in parents:
            route += (parent,)
            if route in self._array_lengths:
                route += (self._array_lengths[route] - 1,)
        route += (name,)
        if not is_array:
            return route
        self._take("]")
        self._array_lengths[route] += 1
        return (*route, self._array_lengths[route] - 1)

    def _entry(self, route: Route) -> None:
        table = self._tables[route]
        table.start_of_last_key = self._tokens[0].start()
        key = self._key(until="=")
        start = self._tokens[0].start()
        table.values[key] = (start, self._value(route + key))

    def _key(self, until: str) -> Route:
        spelling = ""
        while not self._take(until):
            spelling += self._tokens.popleft()[0]
        parts = []
        level = tomllib.loads(f"{spelling} = {{}}")
        while level:
            name, level = level.popitem()
            parts.append(name)
        return tuple(parts)

    def _value(self, route: Route) -> int:
        """Pass over a value, and return where it ends."""
        if self._take("{"):
            self._tables[route] = _Table(is_inline=True)
            while self._tokens[0][0] != "}":
                self._entry(route)
                self._take(",")
        elif self._take("["):
            index = 0
            while self._tokens[0][0] != "]":
                self._value((*route, index))
                self._take(",")
                index += 1
        return self._tokens.popleft().end()

    def _take(self, symbol: str) -> bool:
        if self._tokens[0][0] != symbol:
            return False
        self._tokens.popleft()
        return True
