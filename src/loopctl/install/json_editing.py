"""Add to and remove from JSON text, leaving every other character as it is. Removing undoes adding exactly."""

import json
import re
from dataclasses import dataclass
from typing import Any

from loopctl.errors import BadFileError

Route = tuple[str | int, ...]
"""The keys and indexes that lead from the top of a document to a value."""

ROOT: Route = ()
CORRECT_IT = "Correct it in an editor, then run the command again."

_STRING_OR_COMMENT = re.compile(
    r"""
      "(?:[^"\\]|\\.)*+(?:"|\\?\Z)  # A string, which may be cut off.
    | //[^\r\n]*                    # A line comment.
    | /\*.*?(?:\*/|\Z)              # A block comment, which may be cut off.
    """,
    re.DOTALL | re.VERBOSE,
)
_SEPARATORS = re.compile(r"[\s,:]*")
_LINE_BREAK = re.compile(r"[\r\n]")
_REST_OF_LINE_IS_BLANK = re.compile(r"[ \t]*[\r\n]")
_INDENTATION = re.compile(r"[\r\n]([ \t]*)\Z")
_SPACE = " \t\r\n"
_USUAL_INDENTATION = "  "
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Item:
    """A member of an object, from its key on, or an element of an array."""

    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    """A JSON document that is edited as text. `text` is its present spelling."""

    def __init__(self, path: str, text: str, *, newline: str, allow_comments: bool) -> None:
        self._newline = newline
        self.text = text
        self._code = _blank_out_comments(text)
        """The text with spaces for its comments, so that a position means the same in both."""
        _check_syntax(path, self._code if allow_comments else text)

    def get(self, route: Route) -> Any:
        item = self._find(route)
        return json.loads(self._code[item.value_start : item.end])

    def source(self, route: Route) -> str:
        """Return a value as it is spelled."""
        item = self._find(route)
        return self.text[item.value_start : item.end]

    def line(self, route: Route) -> int:
        return self.text.count("\n", 0, self._find(route).start) + 1

    def replace(self, route: Route, source: str) -> None:
        item = self._find(route)
        self._splice(item.value_start, item.end, source)

    def append(self, route: Route, value: object, key: str | None = None) -> None:
        """Add to the array at `route` or, with a key, to the object. The layout follows what is there."""
        container = self._find(route)
        siblings = self._items(container)
        position = self._start_of_space_before(container.end - 1)
        label = "" if key is None else f"{json.dumps(key)}: "
        if siblings:
            self._insert(position, self._spell_next_item(container, siblings, position, label, value))
            self._insert(siblings[-1].end, ",")
        else:
            self._insert(position, self._spell_first_item(container, position, label, value))

    def remove(self, route: Route) -> None:
        item = self._find(route)
        *earlier, last = self._items(self._find(route[:-1]))
        if item != last:
            self._remove_comma_after(item)
        self._splice(self._start_of_removal(item), item.end, "")
        if item == last and earlier:
            self._remove_comma_after(earlier[-1])

    def _spell_first_item(self, container: _Item, position: int, label: str, value: object) -> str:
        outer = self._indentation(container.start) or ""
        added = self._spell_on_new_lines(label, value, outer + self._indentation_unit())
        if not self._has_line_break(position, container.end):
            added += self._newline + outer  # The closing bracket gets a line of its own.
        return added

    def _spell_next_item(
        self, container: _Item, siblings: list[_Item], position: int, label: str, value: object
    ) -> str:
        inner = self._indentation(siblings[0].start)
        if inner is None and not self._has_line_break(siblings[-1].end, position + 1):
            return f" {label}{json.dumps(value)}"  # The siblings share their line with the brackets.
        outer = self._indentation(container.start) or ""
        return self._spell_on_new_lines(label, value, inner or outer)

    def _spell_on_new_lines(self, label: str, value: object, indentation: str) -> str:
        lines = f"\n{label}{json.dumps(value, indent=self._indentation_unit())}"
        return lines.replace("\n", self._newline + indentation)

    def _start_of_removal(self, item: _Item) -> int:
        """Return where removing an item begins: with the space before it, unless a comment needs that line break."""
        start = self._start_of_space_before(item.start)
        if self._line_comment_ends_at(start) and not _REST_OF_LINE_IS_BLANK.match(self.text, item.end):
            return item.start
        return start

    def _line_comment_ends_at(self, position: int) -> bool:
        matches = _STRING_OR_COMMENT.finditer(self.text)
        return any(match.end() == position and match.group().startswith("//") for match in matches)

    def _remove_comma_after(self, item: _Item) -> None:
        comma = self._code.index(",", item.end)
        self._splice(comma, comma + 1, "")

    def _insert(self, position: int, new: str) -> None:
        self._splice(position, position, new)

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]
        self._code = _blank_out_comments(self.text)

    def _find(self, route: Route) -> _Item:
        start = self._skip_separators(0)
        item = _Item(key="", start=start, value_start=start, end=len(self._code.rstrip()))
        for key in route:
            # Of duplicate keys the last counts, as it does for the agents.
            children = {child.key: child for child in self._items(item)}
            item = children[key]
        return item

    def _items(self, container: _Item) -> list[_Item]:
        is_object = self._code[container.value_start] == "{"
        closing_bracket = container.end - 1
        items: list[_Item] = []
        start = self._skip_separators(container.value_start + 1)
        while start < closing_bracket:
            if is_object:
                key, key_end = _DECODER.raw_decode(self._code, start)
                value_start = self._skip_separators(key_end)
            else:
                key = len(items)
                value_start = start
            _, end = _DECODER.raw_decode(self._code, value_start)
            items.append(_Item(key, start, value_start, end))
            start = self._skip_separators(end)
        return items

    def _skip_separators(self, position: int) -> int:
        separators = _SEPARATORS.match(self._code, position)
        return separators.end() if separators else position

    def _end_of_text_before(self, position: int) -> int:
        return len(self.text[:position].rstrip(_SPACE))

    def _start_of_space_before(self, position: int) -> int:
        """Return where the white space that ends at `position` begins. A line keeps its trailing spaces."""
        start = self._end_of_text_before(position)
        line_break = _LINE_BREAK.search(self.text, start, position)
        return line_break.start() if line_break else start

    def _has_line_break(self, start: int, end: int) -> bool:
        return bool(_LINE_BREAK.search(self.text, start, end))

    def _indentation(self, position: int) -> str | None:
        """Return the white space before `position` on its line, or None if anything else stands there."""
        found = _INDENTATION.search(self.text, self._end_of_text_before(position), position)
        return found.group(1) if found else None

    def _indentation_unit(self) -> str:
        members = self._items(self._find(ROOT))
        if not members:
            return _USUAL_INDENTATION
        return self._indentation(members[0].start) or _USUAL_INDENTATION


def _check_syntax(path: str, code: str) -> None:
    try:
        json.loads(code)
    except json.JSONDecodeError as error:
        raise BadFileError(path, f"is not valid JSON: {error.msg}", line=error.lineno, hint=CORRECT_IT) from None
    except ValueError as error:  # A number has more digits than Python converts.
        raise BadFileError(path, f"is not valid JSON: {error}", hint=CORRECT_IT) from None
    except RecursionError:
        raise BadFileError(path, "is not valid JSON: it is nested too deeply", hint=CORRECT_IT) from None


def _blank_out_comments(text: str) -> str:
    # Strings are matched too, so that a `//` inside one is not taken for a comment.
    return _STRING_OR_COMMENT.sub(_blank_if_comment, text)


def _blank_if_comment(match: re.Match[str]) -> str:
    found = match.group()
    if found.startswith('"'):
        return found
    return re.sub(r"[^\r\n]", " ", found)
