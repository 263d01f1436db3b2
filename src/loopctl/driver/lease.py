"""One driver a loop, and one loop a worktree. The locks last as long as the driver's process."""

import hashlib
import os

from loopctl.errors import BusyError
from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.system.printable import argument


def loop_lock(repo: Repository, key: str, loop_id: str, *, wait: float = 0) -> Lock:
    return Lock(repo.data("locks", f"{key}.run"), f"the loop {loop_id}", wait=wait)


def worktree_lock(repo: Repository, worktree: str) -> Lock:
    digest = hashlib.sha256(os.fsencode(repo.relative(worktree))).hexdigest()[:16]
    return Lock(repo.data("locks", f"worktree-{digest}.run"), f"{repo.shown(worktree)} for another loop", wait=0)


def busy(loop_id: str, driver: str, *, forceable: bool) -> BusyError:
    name = argument(loop_id)
    force = f" If that is not driving it: `loopctl resume {name} --force`." if forceable else ""
    return BusyError(
        f"Loop {loop_id} already has a live driver: {driver}",
        f"Follow it with `loopctl logs {name} -f`, or stop it with `loopctl cancel {name}`.{force}",
    )
