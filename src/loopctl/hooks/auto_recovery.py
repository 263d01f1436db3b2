"""At a checkout, repair an unfinished loop's worktree that was deleted by accident. Any other loss gets one hint."""

import glob
import os
from collections.abc import Callable
from dataclasses import dataclass

from loopctl.checkpoints.worktree_store import PATH_FILE, WorktreeStore, known_stores
from loopctl.config import Config
from loopctl.errors import BusyError, LoopctlError
from loopctl.git.admin_files import read_small
from loopctl.git.program import try_git
from loopctl.hooks.failure_guard import Guard
from loopctl.loops.state_scan import unfinished_loops
from loopctl.repository import Repository, is_inside
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.diagnose import diagnose
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.repair import repair
from loopctl.worktrees.repair.restore_after_add import restore_lost_work

_NAMES_SHOWN = 3


@dataclass(frozen=True)
class _HintMark:
    """A file that says that the user was told of a missing worktree. The shim reads it too, and then stays quiet."""

    path: str
    pointer: str
    """The file that names the worktree's place. If that is newer than the mark, the loss is a new one."""

    def is_current(self) -> bool:
        return os.path.exists(self.path) and os.stat(self.path).st_mtime_ns >= os.stat(self.pointer).st_mtime_ns

    def touch(self) -> None:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with open(self.path, "w"):
            os.utime(self.path)


class AutoRecovery:
    def __init__(self, repo: Repository, config: Config, guard: Guard, print_line: Callable[[str], None]) -> None:
        self._repo = repo
        self._config = config
        self._guard = guard
        self._print = print_line
        self._loops = unfinished_loops(repo)

    def restore_work_in(self, new_worktree: str) -> None:
        """Restore the uncommitted work of an unfinished loop, if this worktree was just added on its branch."""
        head = try_git(new_worktree, "symbolic-ref", "-q", "HEAD")
        if not any(head == f"refs/heads/{loop.branch}" for loop in self._loops):
            return
        receipt = restore_lost_work(self._repo, self._config, new_worktree, wait=0)
        if receipt:
            self._print(_one_line(f"{self._repo.shown(new_worktree)} had uncommitted work", receipt))

    def attend_to_missing_worktrees(self) -> None:
        stores = [store for store in known_stores(self._repo) if store.is_announced()]
        for store in stores:
            if is_inside(store.path, self._repo.root):
                store.announce()  # The repository may have moved.
        missing = _missing_worktrees(self._repo, stores)
        _remove_other_marks(self._repo, missing)
        for worktree, marks in missing.items():
            with self._guard:
                self._attend_to(worktree, marks)

    def _attend_to(self, worktree: str, marks: list[_HintMark]) -> None:
        if all(mark.is_current() for mark in marks):
            return
        loop = next((loop for loop in self._loops if loop.worktree == worktree), None)
        diagnosis = diagnose(self._repo, worktree, loop.branch if loop else "")
        if loop and self._was_deleted_by_accident(worktree, diagnosis):
            receipt = self._try_repair(diagnosis)
            if receipt:
                shown = self._repo.shown(receipt.path)
                self._print(_one_line(f"restored the worktree {shown} of loop {loop.id}", receipt))
                return
        self._print(self._hint(worktree, diagnosis))
        for mark in marks:
            mark.touch()

    def _was_deleted_by_accident(self, worktree: str, diagnosis: Diagnosis) -> bool:
        """Tell whether git still lists the worktree, which was neither moved nor on a volume that is gone."""
        if diagnosis.found_at or not diagnosis.vanished:
            return False
        return is_inside(worktree, self._repo.root) or os.path.isdir(os.path.dirname(worktree))

    def _try_repair(self, diagnosis: Diagnosis) -> Receipt | None:
        try:
            return repair(self._repo, self._config, diagnosis, progress=lambda _: None, wait=0)
        except BusyError:
            raise  # No mark is left, so the next checkout tries again.
        except (LoopctlError, OSError) as error:
            self._guard.log(error)
            return None

    def _hint(self, worktree: str, diagnosis: Diagnosis) -> str:
        shown = self._repo.shown(worktree)
        if diagnosis.found_at:
            moved_to = argument(self._repo.shown(diagnosis.found_at))
            return f"worktree {shown} has moved, and git has lost track of it. Run `loopctl recover {moved_to}`."
        remedy = diagnosis.remedy
        if diagnosis.repairable:
            remedy = f"Run `loopctl recover {argument(shown)}` if you still want it."
        return f"worktree {shown}: {diagnosis.summary}. {remedy}"


def _missing_worktrees(repo: Repository, stores: list[WorktreeStore]) -> dict[str, list[_HintMark]]:
    """Return each missing worktree with its marks: one if git lists it, and one if it has checkpoints."""
    missing: dict[str, list[_HintMark]] = {}
    for worktree, admin in repo.linked_worktrees().items():
        if not os.path.exists(os.path.join(worktree, ".git")):
            missing.setdefault(worktree, []).append(_mark_for(repo, os.path.join(admin, "gitdir")))
    for store in stores:
        pointer = store.file(PATH_FILE)
        worktree = read_small(pointer) or store.path
        if not os.path.exists(worktree):
            missing.setdefault(worktree, []).append(_mark_for(repo, pointer))
    return missing


def _mark_for(repo: Repository, pointer: str) -> _HintMark:
    folder, name = os.path.split(pointer)
    return _HintMark(repo.data("hinted", f"{os.path.basename(folder)}.{name}"), pointer)


def _remove_other_marks(repo: Repository, missing: dict[str, list[_HintMark]]) -> None:
    """Remove the marks of worktrees that are back, so that another loss is news again."""
    wanted = {mark.path for marks in missing.values() for mark in marks}
    for path in glob.glob(os.path.join(glob.escape(repo.data("hinted")), "*")):
        if path not in wanted:
            os.unlink(path)


def _one_line(what: str, receipt: Receipt) -> str:
    sentences = [what]
    if receipt.restored:
        sentences.append(f"Came back: {'; '.join(receipt.restored)}")
    if receipt.not_restored:
        lacking = [f"{name} ({why})" for name, why in receipt.not_restored[:_NAMES_SHOWN]]
        not_shown = len(receipt.not_restored) - len(lacking)
        if not_shown:
            lacking.append(f"{not_shown} more")
        sentences.append(f"Not back: {', '.join(lacking)}")
    sentences += receipt.notes
    return ". ".join(sentences)
