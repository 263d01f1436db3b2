"""What installing or removing hooks will do, worked out before anything is written."""

import glob
import os
from collections.abc import Callable
from functools import partial

from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic


class Plan:
    """Steps are ordered so that a run which is cut short, and then repeated, ends the same."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.notes: list[str] = []
        """What the user should know, or is left to do."""
        self._steps: list[tuple[str, Callable[[], object]]] = []

    @property
    def changes(self) -> list[str]:
        return list(dict.fromkeys(summary for summary, _ in self._steps if summary))

    def add(self, summary: str, step: Callable[[], object]) -> None:
        """`summary` is in the imperative, or empty for bookkeeping."""
        self._steps.append((summary, step))

    def write(self, summary: str, path: str, content: bytes | None) -> None:
        """None removes the file. A file that is as wanted makes no step."""
        if content != read_bytes(path):
            step = (
                partial(os.unlink, os.path.realpath(path)) if content is None else partial(write_atomic, path, content)
            )
            self.add(summary, step)

    def sweep(self, path: str) -> None:
        """Remove what a killed write of `path` left, which would show in `git status`."""
        folder, name = os.path.split(os.path.realpath(path))
        for leftover in glob.glob(glob.escape(os.path.join(folder, f".{name}.")) + "*.loopctl-tmp"):
            self.add("", partial(os.unlink, leftover))

    def apply(self) -> None:
        for _, step in self._steps:
            step()


def read_bytes(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
