"""One driver for each loop, and one loop for each worktree. The locks last as long as the driver's process."""

import hashlib
import os
from contextlib import AbstractContextManager, ExitStack
from typing import TypeVar

from loopctl.errors import BusyError
from loopctl.loops.discovery import LoopEntry
from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.system.printable import argument
from loopctl.system.stay_awake import staying_awake

_Held = TypeVar("_Held")


class Lease:
    """Both locks of a loop, for a `with` block. Entering raises BusyError at once if either is taken.

    The machine stays awake for as long as they are held.
    """

    def __init__(self, repo: Repository, entry: LoopEntry) -> None:
        self._repo = repo
        self._entry = entry
        self._locks = ExitStack()

    def __enter__(self) -> "Lease":
        if not self._entry.record.key:
            return self  # A state file that was never read whole names no loop, and nothing can drive it.
        with ExitStack() as locks:
            try:
                locks.enter_context(loop_lock(self._repo, self._entry))
            except BusyError:
                raise already_driven(self._entry.id, "another loopctl", forceable=False) from None
            locks.enter_context(worktree_lock(self._repo, self._entry.worktree))
            locks.enter_context(staying_awake())
            self._locks = locks.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self.give_up()

    def extend_to(self, context: AbstractContextManager[_Held]) -> _Held:
        """Enter something that ends with the lease, just before its locks are freed."""
        return self._locks.enter_context(context)

    def give_up(self) -> None:
        """Free the locks for the next driver, though this process goes on."""
        self._locks.close()


def loop_lock(repo: Repository, entry: LoopEntry, *, wait: float = 0) -> Lock:
    return loop_lock_by_key(repo, entry.record.key, entry.id, wait=wait)


def loop_lock_by_key(repo: Repository, key: str, loop_id: str, *, wait: float = 0) -> Lock:
    return Lock(repo.data("locks", f"{key}.run"), f"the loop {loop_id}", wait=wait)


def worktree_lock(repo: Repository, worktree: str) -> Lock:
    digest = hashlib.sha256(os.fsencode(repo.relative(worktree))).hexdigest()[:16]
    return Lock(repo.data("locks", f"worktree-{digest}.run"), f"{repo.shown(worktree)} for another loop", wait=0)


def already_driven(loop_id: str, driver: str, *, forceable: bool) -> BusyError:
    name = argument(loop_id)
    hint = f"Follow it with `loopctl logs {name} -f`, or stop it with `loopctl cancel {name}`."
    if forceable:
        hint += f" If that is not driving it: `loopctl resume {name} --force`."
    return BusyError(f"Loop {loop_id} already has a live driver: {driver}", hint)
