"""Save checkpoints that carry the state of a worktree's loops.

Every hook comes through here, so the loop model is imported only where a loop may exist.
"""

from __future__ import annotations

import os

from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.save import save
from loopctl.config import Config
from loopctl.errors import BadFileError, BusyError, LoopctlError
from loopctl.loops.formats.registry import formats_in
from loopctl.repository import Repository
from loopctl.system.process_identity import is_alive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loopctl.checkpoints.save.new_checkpoint import Loops, Saved
    from loopctl.loops.model import Loop
    from loopctl.loops.record.transitions import Record
    from loopctl.loops.state_scan import Scan

# The names under which a checkpoint holds a loop's files.
STATE = "state"
DOCUMENTS = "documents"
OUTBOX = "outbox"

_RECORD_WAIT_SECONDS = 2.0


def save_worktree(
    repo: Repository,
    config: Config,
    worktree: str,
    *,
    reason: str,
    message: str = "",
    wait: float = 30.0,
    state_home: str = "",
) -> Saved:
    """Save a worktree with its loops. Their state is looked for in the main checkout and in `state_home`, or itself."""
    repo.insist_on_presence()
    nearby = _NearbyLoops(repo, state_home or worktree)
    return nearby.save(config, worktree, Occasion(reason, message=message), wait=wait)


def save_for_agent(
    repo: Repository, config: Config, worktree: str, *, reason: str, wait: float, command: str = ""
) -> list[LoopctlError]:
    """Save the agent's worktree, and those of the loops that a plugin may be driving from it. Returns the failures.

    `command` is the shell command that the agent is about to run, if it is about to run one.
    """
    nearby = _NearbyLoops(repo, worktree)
    failures: list[LoopctlError] = []

    def save_or_note_failure(path: str) -> None:
        try:
            nearby.save(config, path, Occasion(reason, command=command), wait=wait)
        except LoopctlError as failure:
            failures.append(failure)

    save_or_note_failure(worktree)
    driven_from_here = [loop.worktree for loop in nearby.loops() if _plugin_may_drive_from(worktree, loop)]
    for path in dict.fromkeys(driven_from_here):
        save_or_note_failure(path)
    return [*nearby.problems(), *failures]


class _NearbyLoops:
    """The loops whose state lies in the main checkout or in one other. They are read once, when first needed."""

    def __init__(self, repo: Repository, checkout: str) -> None:
        self._repo = repo
        self._checkouts = [repo.root, checkout]
        self._may_exist = any(formats_in(path) for path in set(self._checkouts))
        self._scan: Scan | None = None

    def save(self, config: Config, worktree: str, occasion: Occasion, *, wait: float) -> Saved:
        def find_loops() -> Loops:
            return _files(self.loops(), worktree, occasion)

        return save(self._repo, config, worktree, occasion, find_loops=find_loops, wait=wait)

    def loops(self) -> list[Loop]:
        """Return only those that can be read, so that a corrupt state never buries the last good one."""
        return self._scanned().loops if self._may_exist else []

    def problems(self) -> list[BadFileError]:
        if not self._may_exist:
            return []
        return [unreadable.problem for unreadable in self._scanned().unreadable]

    def _scanned(self) -> Scan:
        from loopctl.loops.state_scan import scan_checkouts

        if self._scan is None:
            self._scan = scan_checkouts(self._repo, self._checkouts)
        return self._scan


def _plugin_may_drive_from(checkout: str, loop: Loop) -> bool:
    from loopctl.loops.record.holder import LoopctlHolder

    if loop.home != checkout or loop.worktree == checkout or loop.finished or not os.path.isdir(loop.worktree):
        return False
    record = _record_if_readable(loop)
    # A loopctl process that drives the loop saves it too.
    return not (record and isinstance(record.holder, LoopctlHolder) and is_alive(record.holder.process))


def _files(loops: list[Loop], worktree: str, occasion: Occasion) -> Loops:
    """Return the paths to attach for each loop of this worktree. Update their records, and note the step."""
    files = {}
    for loop in loops:
        if loop.worktree != worktree:
            continue
        paths = {STATE: loop.path}
        if loop.documents:
            paths[DOCUMENTS] = loop.documents.folder
        if record := _record_if_readable(loop):
            _update_last_seen(loop, record)
            if record.is_held:
                occasion.step = record.progress.step
            if record.local.outbox:
                paths[OUTBOX] = record.local.outbox
        files[loop.key] = paths
    return files


def _record_if_readable(loop: Loop) -> Record | None:
    """A record that is lost, or that a later release wrote, must not stop a save, nor be written over."""
    from loopctl.loops.record.store import load_record

    try:
        return load_record(loop.repo, loop.key)
    except (LoopctlError, OSError):
        return None


def _update_last_seen(loop: Loop, known: Record) -> None:
    """The record is how a loop is found when its files are lost."""
    from loopctl.loops.record.store import load_record, store_record, write_lock

    before = known.seen
    known.observe(loop)
    if known.seen == before:
        return
    try:
        with write_lock(loop.repo, loop.key, wait=_RECORD_WAIT_SECONDS):
            record = load_record(loop.repo, loop.key)
            record.observe(loop)
            store_record(loop.repo, record)
    except BusyError:
        pass  # Whoever holds the lock writes the record.
