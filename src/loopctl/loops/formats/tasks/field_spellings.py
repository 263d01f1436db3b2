"""The fields of a task session under each spelling they may have. The plugin's schema is unpublished."""

import re
from functools import cache
from typing import Any

SPELLINGS = {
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
        """The spelling that this object uses, or should get."""
        present = [key for key in _spellings(name) if key in self.data]
        filled = [key for key in present if self.data[key] not in (None, "")]
        return next(iter(filled or present), _snake(name) if self._snake_case else name)

    def get(self, name: str) -> Any:
        return self.data.get(self.key(name))

    def text(self, name: str) -> str:
        return as_text(self.get(name))

    def set(self, name: str, value: object) -> None:
        self.data[self.key(name)] = value

    def delete(self, name: str) -> None:
        for key in _spellings(name):
            self.data.pop(key, None)


def as_text(value: object) -> str:
    """Lists and objects become bullet points."""
    if isinstance(value, dict):
        value = [f"{key}: {as_text(item)}" for key, item in value.items()]
    if isinstance(value, list):
        return "\n".join(f"- {as_text(item)}" for item in value)
    return "" if value is None else str(value).strip()


def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda match: f"_{match[0].lower()}", name)


@cache
def _spellings(name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for usual in SPELLINGS.get(name, (name,)) for key in (usual, _snake(usual))))
