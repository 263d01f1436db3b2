"""Find what may be a path in prose or in a shell command. Whether it names anything is for the caller to find out."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

# Each of these may hold a path with spaces in it.
_ENCLOSED = [
    re.compile(pattern)
    for pattern in (
        r"`([^`\n]{1,300})`",
        r'"([^"\n]{1,300})"',
        r"(?<!\w)'([^'\n]{1,300})'",
        r"<([^<>\n]{1,300})>",
        r"\]\(([^()\n]{1,300})\)",
        r"\[\[(?:file:)?([^][\n]{1,300})\]\]",
    )
]
_WORD = re.compile(r"""(?:\\ |[^\s`"'<>()\[\]{}|;&=,“”‘’—，。：（）])+""")  # noqa: RUF001
_WORD_WITH_BRACKETS = re.compile(r"""[^\s`"'<>|;,]+""")
_PLACE_IN_FILE = re.compile(r"(#|::|:\d).*")
_LEADING_VARIABLE = re.compile(r"^\$\w+/")
_LONGEST_PATH = 1000


class Citing(NamedTuple):
    """A text that may cite files."""

    text: str
    folders: tuple[str, ...]
    """What its relative paths may start from, each from the top of the checkout, which is ""."""
    is_command: bool = False
    paths: tuple[str, ...] = ()
    """What it is known to need besides, from the top."""


def cited_paths(citing: Citing) -> list[str]:
    """Return each spelling once. A plain word counts only in a command or in quotes, or `test` would cite a folder."""
    found = []
    for pattern in _ENCLOSED:
        for enclosed in pattern.findall(citing.text):
            found += [enclosed, *_WORD.findall(enclosed)]
    for word in _WORD.findall(citing.text) + _WORD_WITH_BRACKETS.findall(citing.text):
        if citing.is_command or _looks_like_a_path(word):
            found.append(word)
    spellings = [spelling for word in dict.fromkeys(found) for spelling in _spellings(word)]
    return [spelling for spelling in dict.fromkeys(spellings) if _could_be_a_path(spelling)]


def _looks_like_a_path(word: str) -> bool:
    return "/" in word or "." in word.rstrip(".") or word.startswith("@")


def _spellings(word: str) -> Iterator[str]:
    """Give the word as it is, and without what prose and links put around a path."""
    if len(word) > _LONGEST_PATH:
        return
    yield word
    bare = _without_punctuation(word.replace("\\ ", " "))
    bare = bare.removeprefix("@").removeprefix("file://").removeprefix("file:")
    bare = _LEADING_VARIABLE.sub("", _PLACE_IN_FILE.sub("", bare))
    yield bare
    yield unquote(bare)


def _without_punctuation(word: str) -> str:
    word = word.rstrip(".:!?")
    for emphasis in "*_":
        if word.startswith(emphasis) and word.endswith(emphasis):
            word = word.strip(emphasis)
    return word.rstrip(".:!?")


def _could_be_a_path(spelling: str) -> bool:
    names_something = bool(spelling.strip("./*~ "))
    return names_something and spelling.isprintable() and "://" not in spelling
