"""Parsing the JSON of state files and plans, and finding where in the text a value stands."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from loopctl.errors import BadFileError

_MAX_DEPTH = 100
_TOO_DEEP = f"is nested more than {_MAX_DEPTH} levels deep"
_SEPARATORS = re.compile(r"[\s,:]*")


class Child(NamedTuple):
    """A member of an object or an item of an array, with the offsets of its value."""

    key: str | int
    start: int
    end: int


def parse_json(path: str, text: str, *, first_line: int = 1) -> Any:
    """Parse a text that begins on `first_line` of its file, or raise BadFileError."""
    if not text.strip():
        raise bad_json(path, "is empty")
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        is_cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        problem = "is cut off" if is_cut_off else f"is not valid JSON: {error.msg}"
        raise bad_json(path, problem, first_line + error.lineno - 1) from None
    except RecursionError:
        raise bad_json(path, _TOO_DEEP) from None
    except ValueError:
        raise bad_json(path, "holds a number with too many digits") from None
    if _is_too_deep(data):
        raise bad_json(path, _TOO_DEEP)
    return data


def bad_json(path: str, problem: str, line: int | None = None) -> BadFileError:
    return BadFileError(path, problem, line=line, hint="Correct the file, then run the command again.")


def children(text: str, start: int) -> Iterator[Child]:
    """Yield the children of the value at `start` in valid JSON."""
    if text[start] not in "[{":
        return
    decode = json.JSONDecoder().raw_decode
    offset = skip_separators(text, start + 1)
    index = 0
    while text[offset] not in "]}":
        key = index
        if text[start] == "{":
            key, key_end = decode(text, offset)
            offset = skip_separators(text, key_end)
        _, end = decode(text, offset)
        yield Child(key, offset, end)
        offset = skip_separators(text, end)
        index += 1


def skip_separators(text: str, offset: int) -> int:
    separators = _SEPARATORS.match(text, offset)
    return separators.end() if separators else offset


def _is_too_deep(data: object) -> bool:
    level: list[Any] = [[data]]
    for _ in range(_MAX_DEPTH + 1):
        values: list[Any] = []
        for node in level:
            values += node.values() if isinstance(node, dict) else node
        level = [value for value in values if isinstance(value, dict | list)]
        if not level:
            return False
    return True
