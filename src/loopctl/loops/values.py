"""Checks and conversions for the untrusted values in state files."""

import re
import time
import unicodedata
from functools import lru_cache

COMPLETE = ("complete", "completed", "done")

_BAD_IN_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^HEAD$")


def is_plain_name(name: str) -> bool:
    """Whether it can name a file without leading anywhere else."""
    return name.isprintable() and 0 < len(name.encode()) <= 200 and name not in (".", "..") and "/" not in name


def is_branch_name(name: str) -> bool:
    return bool(name) and name.isprintable() and not _BAD_IN_BRANCH.search(name)


def whole_number(value: object) -> int | None:
    """Reads 3, "3" and 3.0 alike. None for anything else, negative numbers included."""
    match = re.fullmatch(r"(\d{1,18})(\.0+)?", str(value).strip())
    return int(match[1]) if match else None


@lru_cache(maxsize=256)
def word(value: str) -> str:
    """A status as the formats spell it: `In Progress.` and `in-progress # again` are `in_progress`."""
    plain = unicodedata.normalize("NFKC", value).partition(" #")[0]
    return re.sub(r"[\s-]+", "_", plain.strip().rstrip(".").lower())


def fold(text: str) -> str:
    return " ".join(text.split())


def slug(text: str, length: int = 32) -> str:
    return "-".join(re.findall(r"[^\W_]+", text[:1000].lower()))[:length].strip("-")


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
