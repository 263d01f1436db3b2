"""The changes that mark a task as done."""

import re
from collections.abc import Iterable
from typing import NamedTuple

Route = tuple[str | int, ...]
"""The keys and indices that lead from the top of a file to a value."""

_REST_OF_LINE = re.compile(r"[^\r\n]*")


class Assignment(NamedTuple):
    """A value for a key, which the table may lack so far."""

    table: Route
    key: str
    value: str | bool


class Splice(NamedTuple):
    """A text to put between two offsets."""

    start: int
    end: int
    text: str


def insertion(offset: int, text: str) -> Splice:
    return Splice(offset, offset, text)


def line_after(text: str, offset: int, line: str) -> Splice:
    """Add a line below the one that holds `offset`."""
    rest = _REST_OF_LINE.match(text, offset)
    assert rest is not None
    return insertion(rest.end(), newline_near(text, rest.end()) + line)


def newline_near(text: str, offset: int) -> str:
    """Return the line end that follows `offset`, or on the last line the one before it."""
    following = re.compile(r"\r\n?|\n").search(text, offset)
    if following:
        return following[0]
    if "\r\n" in text:
        return "\r\n"
    return "\r" if "\r" in text else "\n"


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces = []
    position = 0
    for splice in sorted(set(splices)):
        pieces += [text[position : splice.start], splice.text]
        position = splice.end
    return "".join(pieces) + text[position:]
