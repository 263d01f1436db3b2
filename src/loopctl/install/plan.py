"""Collect what installing or removing hooks will do, before anything is written."""

import glob
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from loopctl.repository import Repository
from loopctl.system.atomic_files import DRAFT_SUFFIX, write_atomic


@dataclass(frozen=True)
class _Change:
    summary: str
    make: Callable[[], object]


class InstallPlan:
    """Changes in an order in which a run that is cut short, and then repeated, ends the same."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.notes: list[str] = []
        """What the user should know, or is left to do."""
        self._changes: list[_Change] = []

    @property
    def changes(self) -> list[str]:
        """The summaries for the user, each once."""
        summaries = [change.summary for change in self._changes if change.summary]
        return list(dict.fromkeys(summaries))

    def add(self, summary: str, make: Callable[[], object]) -> None:
        """Plan a change. Its `summary` is in the imperative, or empty for bookkeeping that the user is not told of."""
        self._changes.append(_Change(summary, make))

    def write(self, summary: str, path: str, content: bytes | None) -> None:
        """Plan to give the file this content, or to remove it for None, unless it is so already."""
        if content == read_bytes(path):
            return
        if content is None:
            self.add(summary, partial(os.unlink, os.path.realpath(path)))
        else:
            self.add(summary, partial(write_atomic, path, content))

    def sweep(self, path: str) -> None:
        """Plan to remove the drafts that a killed write of `path` left, which would show in `git status`."""
        folder, name = os.path.split(os.path.realpath(path))
        start_of_drafts = glob.escape(os.path.join(folder, f".{name}."))
        for draft in glob.glob(f"{start_of_drafts}*{DRAFT_SUFFIX}"):
            self.add("", partial(os.unlink, draft))

    def apply(self) -> None:
        for change in self._changes:
            change.make()


def read_bytes(path: str) -> bytes | None:
    """Return the file's content, or None if it is absent."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
