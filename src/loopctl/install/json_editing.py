"""Add to and remove from JSON text, leaving every other character as it is. Removing undoes adding exactly."""

import json
import re
from dataclasses import dataclass
from typing import Any

from loopctl.errors import BadFileError

Route = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+(?:"|\\?\Z)|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")
_INDENTATION = re.compile(r"[\r\n]([ \t]*)\Z")
_SPACE = " \t\r\n"
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Item:
    """A member of an object, from its key on, or an element of an array."""

    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    def __init__(self, path: str, text: str, *, newline: str, allow_comments: bool) -> None:
        self._newline = newline
        self._set(text)
        try:
            json.loads(self._code if allow_comments else text)
        except (ValueError, RecursionError) as error:
            problem = "it is nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
            hint = "Correct it in an editor, then run the command again."
            line = getattr(error, "lineno", None)
            raise BadFileError(path, f"is not valid JSON: {problem}", line=line, hint=hint) from None

    def get(self, route: Route) -> Any:
        item = self._find(route)
        return json.loads(self._code[item.value_start : item.end])

    def source(self, route: Route) -> str:
        item = self._find(route)
        return self.text[item.value_start : item.end]

    def line(self, route: Route) -> int:
        return self.text.count("\n", 0, self._find(route).start) + 1

    def replace(self, route: Route, source: str) -> None:
        item = self._find(route)
        self._splice(item.value_start, item.end, source)

    def append(self, route: Route, value: object, key: str | None = None) -> None:
        """Add to the array at `route` or, with a key, to the object."""
        container = self._find(route)
        siblings = self._items(container)
        place = self._before_space(container.end - 1)
        outer = self._indentation(container.start) or ""
        unit = self._indentation_unit()
        inner = self._indentation(siblings[0].start) if siblings else outer + unit
        added = "" if key is None else f"{json.dumps(key)}: "
        if inner is None and not self._has_line_break(siblings[-1].end, place + 1):
            added = f" {added}{json.dumps(value)}"
        else:
            added = f"\n{added}{json.dumps(value, indent=unit)}".replace("\n", self._newline + (inner or outer))
        if not siblings and not self._has_line_break(place, container.end):
            added += self._newline + outer
        self._splice(place, place, added)
        if siblings:
            self._splice(siblings[-1].end, siblings[-1].end, ",")

    def remove(self, route: Route) -> None:
        item = self._find(route)
        siblings = self._items(self._find(route[:-1]))
        if item != siblings[-1]:
            self._remove_comma_after(item)
        start = self._before_space(item.start)
        follows_comment = any(m.end() == start and m[0][:2] == "//" for m in _STRING_OR_COMMENT.finditer(self.text))
        if follows_comment and not re.match(r"[ \t]*[\r\n]", self.text[item.end :]):
            start = item.start  # The line break that ends the comment must stay.
        self._splice(start, item.end, "")
        if item == siblings[-1] and len(siblings) > 1:
            self._remove_comma_after(siblings[-2])

    def _remove_comma_after(self, item: _Item) -> None:
        comma = self._code.index(",", item.end)
        self._splice(comma, comma + 1, "")

    def _set(self, text: str) -> None:
        self.text = text
        # Comments become spaces, so that positions hold in both.
        self._code = _STRING_OR_COMMENT.sub(lambda m: m[0] if m[0][0] == '"' else re.sub(r"[^\r\n]", " ", m[0]), text)

    def _splice(self, start: int, end: int, new: str) -> None:
        self._set(self.text[:start] + new + self.text[end:])

    def _find(self, route: Route) -> _Item:
        start = self._skip(0)
        item = _Item("", start, start, len(self._code.rstrip()))
        for key in route:
            # Of duplicate keys the last counts, as it does for the agents.
            item = {child.key: child for child in self._items(item)}[key]
        return item

    def _items(self, container: _Item) -> list[_Item]:
        items: list[_Item] = []
        start = self._skip(container.value_start + 1)
        while start < container.end - 1:
            key, value_start = len(items), start
            if self._code[container.value_start] == "{":
                key, key_end = _DECODER.raw_decode(self._code, start)
                value_start = self._skip(key_end)
            items.append(_Item(key, start, value_start, _DECODER.raw_decode(self._code, value_start)[1]))
            start = self._skip(items[-1].end)
        return items

    def _skip(self, position: int) -> int:
        separators = _SEPARATORS.match(self._code, position)
        return separators.end() if separators else position

    def _before_space(self, position: int) -> int:
        """Where the white space that ends at `position` begins. A line comment keeps its trailing spaces."""
        start = len(self.text[:position].rstrip(_SPACE))
        line_break = re.search(r"[\r\n]", self.text[start:position])
        return start + line_break.start() if line_break else start

    def _has_line_break(self, start: int, end: int) -> bool:
        return any(character in self.text[start:end] for character in "\r\n")

    def _indentation(self, position: int) -> str | None:
        """None when something else stands before `position` on its line."""
        found = _INDENTATION.search(self.text, len(self.text[:position].rstrip(_SPACE)), position)
        return found[1] if found else None

    def _indentation_unit(self) -> str:
        members = self._items(self._find(()))
        return (self._indentation(members[0].start) if members else None) or "  "
