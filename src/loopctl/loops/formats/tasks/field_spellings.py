"""The fields of a task session under each spelling they may have. The plugin's schema is unpublished."""

import re
from functools import cache
from typing import Any

from loopctl.loops.untrusted_values import whole_number

_SYNONYMS = {
    "harnessName": ("harnessName", "harness", "name"),
    "name": ("name", "title"),
    "objective": ("objective", "description", "prompt"),
    "retries": ("retries", "retryCount"),
}


class Fields:
    """One JSON object, read and written by a field's usual name."""

    def __init__(self, data: dict[str, Any], *, snake_case: bool = False) -> None:
        self.data = data
        self._snake_case = snake_case

    def key(self, name: str) -> str:
        """Return the spelling that this object uses for a field, or should get. One that has a value goes first."""
        present = [key for key in _spellings(name) if key in self.data]
        for key in present:
            if self.data[key] not in (None, ""):
                return key
        if present:
            return present[0]
        return _in_snake_case(name) if self._snake_case else name

    def get(self, name: str) -> Any:
        return self.data.get(self.key(name))

    def text(self, name: str) -> str:
        return _as_text(self.get(name))

    def number(self, name: str) -> int | None:
        return whole_number(self.get(name))

    def set(self, name: str, value: object) -> None:
        self.data[self.key(name)] = value

    def delete(self, name: str) -> None:
        for key in _spellings(name):
            self.data.pop(key, None)


def _as_text(value: object) -> str:
    """Word any JSON value for a prompt, with lists and objects as bullet points."""
    if value is None:
        return ""
    if isinstance(value, dict):
        return _as_text([f"{key}: {_as_text(item)}" for key, item in value.items()])
    if isinstance(value, list):
        return "\n".join(f"- {_as_text(item)}" for item in value)
    return str(value).strip()


def _in_snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


@cache
def _spellings(name: str) -> tuple[str, ...]:
    spellings = []
    for synonym in _SYNONYMS.get(name, (name,)):
        spellings += [synonym, _in_snake_case(synonym)]
    return tuple(dict.fromkeys(spellings))
