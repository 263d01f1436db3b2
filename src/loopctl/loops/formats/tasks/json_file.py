"""A JSON object that is written back with the indentation, escapes and encoding it came with."""

import json
import re
from collections.abc import Sequence
from typing import Any

from loopctl.errors import BadFileError
from loopctl.system.text_files import TextFile

MAX_DEPTH = 100
_FILLER = re.compile(r"[\s,:]*")
_HINT = "Correct the file, then run the command again."


class JsonFile:
    def __init__(self, file: TextFile) -> None:
        self._file = file
        if not file.text.strip():
            raise BadFileError(file.path, "is empty", hint=_HINT)
        too_deep = BadFileError(file.path, f"is nested more than {MAX_DEPTH} levels deep", hint=_HINT)
        try:
            self.data: dict[str, Any] = json.loads(file.text)
        except json.JSONDecodeError as error:
            cut_off = error.pos >= len(file.text.rstrip()) or error.msg.startswith("Unterminated")
            problem = "is cut off" if cut_off else f"is not valid JSON: {error.msg}"
            raise BadFileError(file.path, problem, line=error.lineno, hint=_HINT) from None
        except RecursionError:
            raise too_deep from None
        except ValueError:
            raise BadFileError(file.path, "holds a number with too many digits", hint=_HINT) from None
        if not isinstance(self.data, dict):
            raise BadFileError(file.path, "must hold a JSON object", line=1, hint=_HINT)
        if _is_too_deep(self.data):
            raise too_deep

    def encode(self) -> bytes:
        text = self._file.text
        indented = re.match(r"\s*\{\s*\n([ \t]*)\"", text)
        tight = not indented and '": ' not in text
        body = json.dumps(
            self.data,
            indent=indented[1] if indented else None,
            separators=(",", ":") if tight else None,
            ensure_ascii=text.isascii() and "\\u" in text,
        )
        return self._file.encode(body + ("\n" if text.rstrip(" \t").endswith("\n") else ""))

    def line_of(self, *path: str | int) -> int:
        """The line of the value at `path`, or of the nearest value around it."""
        text = self._file.text
        return text.count("\n", 0, _offset_of(text, _skip(text, 0), path)) + 1


def _offset_of(text: str, start: int, path: Sequence[str | int]) -> int:
    if not path or text[start] not in "[{":
        return start
    decode = json.JSONDecoder().raw_decode
    position, count = _skip(text, start + 1), 0
    while text[position] not in "]}":
        name = count
        if text[start] == "{":
            name, position = decode(text, position)
            position = _skip(text, position)
        if name == path[0]:
            return _offset_of(text, position, path[1:])
        position, count = _skip(text, decode(text, position)[1]), count + 1
    return start


def _skip(text: str, position: int) -> int:
    filler = _FILLER.match(text, position)
    return filler.end() if filler else position


def _is_too_deep(data: dict[str, Any]) -> bool:
    level: list[Any] = [data]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return False
    return True
