"""Fit text to the terminal by the cells that it takes, of which a wide character has two."""

import os
import shutil
import sys

from loopctl.cli.output import width_of
from loopctl.system import printable

_NARROWEST = 20
_CUT = "..."


def terminal_width() -> int:
    """A pipe has no width, so that its reader gets whole lines."""
    if sys.stdout.isatty() or "COLUMNS" in os.environ:
        return shutil.get_terminal_size().columns
    return sys.maxsize


def hanging(start: str, text: str, width: int, *, repeat_start: bool = False) -> list[str]:
    """Put the text after `start`, and the lines that it wraps into below its own beginning."""
    indentation = start if repeat_start else " " * width_of(start)
    first, *rest = wrap(text, width - width_of(start))
    return [start + first, *(indentation + line for line in rest)]


def wrap(text: str, width: int) -> list[str]:
    """Break at spaces, and inside a word only if it fits on no line, as in a language that has no spaces."""
    text = printable.line(text)
    width = max(width, _NARROWEST)
    lines = []
    while width_of(text) > width:
        fitting = _start_that_fits(text, width)
        at_space = text.rfind(" ", 0, len(fitting) + 1)
        next_word = text[at_space + 1 :].partition(" ")[0]
        end = at_space if at_space > 0 and width_of(next_word) <= width else len(fitting)
        lines.append(text[:end].rstrip(" "))
        text = text[end:].lstrip(" ")
    return [*lines, text]


def keep_end(text: str, width: int) -> str:
    """Shorten a path from the left, since its end says most."""
    text = printable.line(text)
    if width_of(text) <= width:
        return text
    return _CUT + _start_that_fits(text[::-1], width - len(_CUT))[::-1]


def _start_that_fits(text: str, width: int) -> str:
    used = 0
    for index, character in enumerate(text):
        used += width_of(character)
        if used > width:
            return text[:index]
    return text
