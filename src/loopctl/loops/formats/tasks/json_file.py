"""A JSON object that is written back with the indentation, escapes and encoding it came with."""

import json
import re
from typing import Any

from loopctl.errors import UsageError
from loopctl.loops.json_text import bad_json, children, parse_json, skip_separators
from loopctl.loops.untrusted_values import whole_number
from loopctl.system.text_files import TextFile

_MAX_INDENT = 8
"""Every line repeats the indent for each of its levels, so a long one would turn a small file into gigabytes."""


class JsonFile:
    def __init__(self, file: TextFile) -> None:
        self._file = file
        self.path = file.path
        self.data = _parse_object(file)

    def set(self, dotted_key: str, value: str) -> None:
        """Set the value at a key such as `tasks.0.status`. What was text stays text."""
        node: Any = self.data
        *parents, last = dotted_key.split(".")
        for part in parents:
            slot = _slot(node, part, dotted_key)
            node = node[slot] if isinstance(node, list) else node.setdefault(slot, {})
        slot = _slot(node, last, dotted_key)
        old = node[slot] if isinstance(node, list) else node.get(slot)
        node[slot] = value if isinstance(old, str) else _typed(value)

    def encode(self) -> bytes:
        original = self._file.text
        escapes_unicode = original.isascii() and "\\u" in original
        indented = re.match(r"\s*\{\s*\n(?P<indent>[ \t]*)\"", original)
        if indented:
            text = json.dumps(self.data, ensure_ascii=escapes_unicode, indent=indented["indent"][:_MAX_INDENT])
        elif '": ' in original:
            text = json.dumps(self.data, ensure_ascii=escapes_unicode)
        else:
            text = json.dumps(self.data, ensure_ascii=escapes_unicode, separators=(",", ":"))
        if original.rstrip(" \t").endswith("\n"):
            text += "\n"
        return self._file.encode(text)

    def line_of(self, *path: str | int) -> int:
        """Return the line of the value at `path`, or of the nearest value around it."""
        text = self._file.text
        offset = skip_separators(text, 0)
        for part in path:
            child = _offset_of_child(text, offset, part)
            if child is None:
                break
            offset = child
        return text.count("\n", 0, offset) + 1


def _parse_object(file: TextFile) -> dict[str, Any]:
    data = parse_json(file.path, file.text)
    if not isinstance(data, dict):
        raise bad_json(file.path, "must hold a JSON object", 1)
    return data


def _slot(node: object, part: str, dotted_key: str) -> Any:
    """Return the key or index by which one part of a dotted key reaches into `node`."""
    if isinstance(node, dict) and part:
        return part
    index = whole_number(part)
    if isinstance(node, list) and index is not None and index < len(node):
        return index
    raise UsageError(f"`{dotted_key}` leads nowhere at `{part}`", "List items count from 0, as in tasks.0.status.")


def _typed(value: str) -> object:
    """Give numbers, booleans, lists and objects their JSON meaning. Anything else is text."""
    try:
        parsed = json.loads(value)
        # Python reads NaN and Infinity, which other readers of the file would refuse.
        json.dumps(parsed, allow_nan=False)
    except (ValueError, RecursionError):
        return value
    return parsed


def _offset_of_child(text: str, start: int, wanted: str | int) -> int | None:
    for child in children(text, start):
        if child.key == wanted:
            return child.start
    return None
