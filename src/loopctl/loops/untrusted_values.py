"""Checks and conversions for the untrusted values in state files and plans."""

import re
import time
import unicodedata
from functools import lru_cache

COMPLETE = ("complete", "completed", "done")
"""The statuses that mean finished."""

_MAX_NAME_BYTES = 200
_BAD_IN_BRANCH = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]"  # Git allows none of these characters,
    r"|\.\.|@\{|//|/\."  # nor these pairs,
    r"|^[-/.]|[/.]$|\.lock(/|$)"  # nor these beginnings and endings,
    r"|^HEAD$"  # nor this name.
)


def is_plain_name(name: str) -> bool:
    """Tell whether `name` can name a file without leading anywhere else."""
    if name in ("", ".", "..") or "/" in name:
        return False
    return name.isprintable() and len(name.encode()) <= _MAX_NAME_BYTES


def is_branch_name(name: str) -> bool:
    return bool(name) and name.isprintable() and not _BAD_IN_BRANCH.search(name)


def whole_number(value: object) -> int | None:
    """Read 3, "3" and 3.0 alike. Return None for anything else, negative numbers included."""
    match = re.fullmatch(r"(\d{1,18})(\.0+)?", str(value).strip())
    return int(match[1]) if match else None


@lru_cache(maxsize=256)
def word(value: str) -> str:
    """Spell a status as the formats do: `In Progress.` and `in-progress # again` become `in_progress`."""
    text, _, _comment = unicodedata.normalize("NFKC", value).partition(" #")
    return re.sub(r"[\s-]+", "_", text.strip().rstrip(".").lower())


def fold(text: str) -> str:
    """Put text on one line, with single spaces."""
    return " ".join(text.split())


def first_line(text: str) -> str:
    return text.partition("\n")[0]


def slug(text: str, length: int = 32) -> str:
    """Join the first words of a text with dashes, to name a file or a branch."""
    words = re.findall(r"[^\W_]+", text[:1000].lower())
    return "-".join(words)[:length].strip("-")


def utf8(text: str) -> bytes:
    """Encode any text. A lone surrogate, which an argument or a JSON escape can bring in, is written as its escape."""
    return text.encode("utf-8", "backslashreplace")


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
