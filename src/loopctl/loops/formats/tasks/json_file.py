"""A JSON object that is written back with the indentation, escapes and encoding it came with."""

import json
import re
from collections.abc import Iterator
from typing import Any

from loopctl.errors import BadFileError, UsageError
from loopctl.loops.untrusted_values import whole_number
from loopctl.system.text_files import TextFile

_MAX_DEPTH = 100
_TOO_DEEP = f"is nested more than {_MAX_DEPTH} levels deep"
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
        offset = _skip_separators(text, 0)
        for part in path:
            child = _offset_of_child(text, offset, part)
            if child is None:
                break
            offset = child
        return text.count("\n", 0, offset) + 1


def _parse_object(file: TextFile) -> dict[str, Any]:
    if not file.text.strip():
        raise _bad(file, "is empty")
    try:
        data = json.loads(file.text)
    except json.JSONDecodeError as error:
        is_cut_off = error.pos >= len(file.text.rstrip()) or error.msg.startswith("Unterminated")
        problem = "is cut off" if is_cut_off else f"is not valid JSON: {error.msg}"
        raise _bad(file, problem, error.lineno) from None
    except RecursionError:
        raise _bad(file, _TOO_DEEP) from None
    except ValueError:
        raise _bad(file, "holds a number with too many digits") from None
    if not isinstance(data, dict):
        raise _bad(file, "must hold a JSON object", 1)
    if _is_too_deep(data):
        raise _bad(file, _TOO_DEEP)
    return data


def _bad(file: TextFile, problem: str, line: int | None = None) -> BadFileError:
    return BadFileError(file.path, problem, line=line, hint="Correct the file, then run the command again.")


def _is_too_deep(data: dict[str, Any]) -> bool:
    level: list[Any] = [data]
    for _ in range(_MAX_DEPTH):
        children: list[Any] = []
        for node in level:
            children += node.values() if isinstance(node, dict) else node
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return False
    return True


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
    for name, offset in _children(text, start):
        if name == wanted:
            return offset
    return None


def _children(text: str, start: int) -> Iterator[tuple[str | int, int]]:
    """Yield the key or index of each child of the value at `start`, and the offset of that child's value."""
    if text[start] not in "[{":
        return
    decode = json.JSONDecoder().raw_decode
    offset = _skip_separators(text, start + 1)
    index = 0
    while text[offset] not in "]}":
        if text[start] == "{":
            key, key_end = decode(text, offset)
            offset = _skip_separators(text, key_end)
            yield key, offset
        else:
            yield index, offset
        _, value_end = decode(text, offset)
        offset = _skip_separators(text, value_end)
        index += 1


def _skip_separators(text: str, offset: int) -> int:
    separators = re.compile(r"[\s,:]*").match(text, offset)
    return separators.end() if separators else offset
