"""Bring back an unfinished loop's worktree after an accident. Any other loss gets one hint."""

import glob
import os
from collections.abc import Callable

from loopctl.checkpoints.worktree_store import known_stores
from loopctl.config import Config
from loopctl.errors import BusyError, LoopctlError
from loopctl.git.program import try_git
from loopctl.git.worktree_files import read_small
from loopctl.hooks.guard import Guard
from loopctl.loops.discovery import unfinished_loops
from loopctl.repository import Repository, is_inside
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.diagnose import diagnose
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.repair import bring_back_work, repair

_NAMES_SHOWN = 3


class AutoRecovery:
    def __init__(self, repo: Repository, config: Config, guard: Guard, print_line: Callable[[str], None]) -> None:
        self._repo = repo
        self._config = config
        self._guard = guard
        self._print = print_line
        self._loops = unfinished_loops(repo)

    def bring_back_work(self, new_worktree: str) -> None:
        head = try_git(new_worktree, "symbolic-ref", "-q", "HEAD")
        if not any(head == f"refs/heads/{loop.branch}" for loop in self._loops):
            return
        if receipt := bring_back_work(self._repo, self._config, new_worktree, wait=0):
            self._print(_one_line(f"{self._repo.shown(new_worktree)} had uncommitted work", receipt))

    def attend_to_missing_worktrees(self) -> None:
        for path, marks in self._missing().items():
            with self._guard:
                is_news = not all(_is_current(mark, source) for mark, source in marks.items())
                if is_news and (hint := self._restore_or_explain(path)):
                    self._print(hint)
                    for mark in marks:
                        os.makedirs(os.path.dirname(mark), exist_ok=True)
                        with open(mark, "w"):
                            os.utime(mark)

    def _missing(self) -> dict[str, dict[str, str]]:
        """Each missing worktree's marks, with the file that each must be newer than. The shim reads the same files."""
        places = {os.path.join(admin, "gitdir"): path for path, admin in self._repo.linked_worktrees().items()}
        for place in known_stores(self._repo):
            if os.path.exists(source := place.file("path")):
                if is_inside(place.path, self._repo.root):
                    place.announce()  # The repository may have moved.
                places[source] = read_small(source) or place.path
        missing: dict[str, dict[str, str]] = {}
        for source, path in places.items():
            if not os.path.exists(os.path.join(path, ".git") if source.endswith("gitdir") else path):
                mark = self._repo.data("hinted", ".".join(source.split(os.sep)[-2:]))
                missing.setdefault(path, {})[mark] = source
        for mark in glob.glob(os.path.join(glob.escape(self._repo.data("hinted")), "*")):
            if not any(mark in marks for marks in missing.values()):
                os.unlink(mark)
        return missing

    def _restore_or_explain(self, path: str) -> str:
        """The hint, or nothing when the worktree is back."""
        shown = self._repo.shown(path)
        loop = next((loop for loop in self._loops if loop.worktree == path), None)
        diagnosis = diagnose(self._repo, path, loop.branch if loop else "")
        volume_is_gone = not is_inside(path, self._repo.root) and not os.path.isdir(os.path.dirname(path))
        if moved_to := diagnosis.found_at:
            mend = f"Run `loopctl recover {argument(self._repo.shown(moved_to))}`."
            return f"worktree {shown} has moved, and git has lost track of it. {mend}"
        remedy = f"Run `loopctl recover {argument(shown)}` if you still want it."
        hint = f"worktree {shown}: {diagnosis.summary}. {remedy if diagnosis.repairable else diagnosis.remedy}"
        if loop is None or volume_is_gone or not diagnosis.vanished:
            return hint
        try:
            receipt = repair(self._repo, self._config, diagnosis, progress=lambda _: None, wait=0)
        except BusyError:
            raise  # It stays news, so the next checkout tries again.
        except (LoopctlError, OSError) as error:
            self._guard.log(error)
            return hint
        self._print(_one_line(f"restored the worktree {self._repo.shown(receipt.path)} of loop {loop.id}", receipt))
        return ""


def _is_current(mark: str, source: str) -> bool:
    return os.path.exists(mark) and os.stat(mark).st_mtime_ns >= os.stat(source).st_mtime_ns


def _one_line(what: str, receipt: Receipt) -> str:
    lacking = [f"{name} ({why})" for name, why in receipt.not_restored[:_NAMES_SHOWN]]
    if len(receipt.not_restored) > _NAMES_SHOWN:
        lacking.append(f"{len(receipt.not_restored) - _NAMES_SHOWN} more")
    came_back = [f"Came back: {'; '.join(receipt.restored)}"] if receipt.restored else []
    return ". ".join([what, *came_back, *([f"Not back: {', '.join(lacking)}"] if lacking else []), *receipt.notes])
