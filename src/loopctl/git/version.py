"""Check that git is new enough. That costs a process, so hooks and `status` never ask."""

import os
import re

from loopctl.errors import LoopctlError
from loopctl.git.program import run_git

LOWEST_GIT = (2, 34)
"""Saving needs `git add --sparse`, which came with this version."""
_VERSION = re.compile(r"(?P<major>\d+)\.(?P<minor>\d+)\S*")


class OldGitError(LoopctlError):
    kind = "old_git"

    def __init__(self, found: str) -> None:
        major, minor = LOWEST_GIT
        super().__init__(
            f"git {found} is too old: loopctl needs {major}.{minor} or later to save checkpoints",
            "Upgrade git, or put a newer one first on PATH.",
        )


def require_supported_git() -> str:
    """Return the version of the git on PATH, or raise OldGitError."""
    return supported_version(_ask_git())


def is_older_than(version: tuple[int, int]) -> bool:
    return _is_older(_VERSION.search(_ask_git()), version)


def supported_version(answer: str) -> str:
    """Read `git version`'s answer, to which vendors add their own words. One with no number is taken on trust."""
    found = _VERSION.search(answer)
    version = found[0] if found else answer.strip()
    if _is_older(found, LOWEST_GIT):
        raise OldGitError(version)
    return version


def _ask_git() -> str:
    return os.fsdecode(run_git(os.sep, "version"))


def _is_older(found: re.Match[str] | None, version: tuple[int, int]) -> bool:
    return found is not None and (int(found["major"]), int(found["minor"])) < version
