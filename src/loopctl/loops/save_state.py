"""Checkpoints that carry the state of a worktree's loops. The formats are imported only where a loop may exist."""

from __future__ import annotations

import os

from loopctl.checkpoints.save.save import Saved, save
from loopctl.config import Config
from loopctl.errors import BadFileError, LoopctlError
from loopctl.loops.formats.registry import formats_in
from loopctl.repository import Repository
from loopctl.system.process_identity import is_alive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loopctl.loops.model import Loop

STATE, DOCUMENTS, OUTBOX = "state", "documents", "outbox"


def save_worktree(
    repo: Repository, config: Config, worktree: str, *, reason: str, message: str = "", wait: float = 30.0
) -> Saved:
    loops = [loop for loop in _loops_near(repo, worktree)[0] if loop.worktree == worktree]
    return save_with(repo, config, worktree, loops, reason=reason, message=message, wait=wait)


def save_for_agent(repo: Repository, config: Config, worktree: str, *, reason: str, wait: float) -> list[LoopctlError]:
    """The agent's worktree, and those of the loops that a plugin may be driving from it. Returns the failures."""
    loops, unreadable = _loops_near(repo, worktree)
    elsewhere = [loop for loop in loops if loop.home == worktree != loop.worktree and not loop.finished]
    unattended = [loop.worktree for loop in elsewhere if os.path.isdir(loop.worktree) and not _is_driven(repo, loop)]
    failures: list[LoopctlError] = [*unreadable]
    for path in dict.fromkeys([worktree, *unattended]):
        try:
            save_with(repo, config, path, [loop for loop in loops if loop.worktree == path], reason=reason, wait=wait)
        except LoopctlError as failure:
            failures.append(failure)
    return failures


def save_with(
    repo: Repository,
    config: Config,
    worktree: str,
    loops: list[Loop],
    *,
    reason: str,
    message: str = "",
    wait: float = 30.0,
) -> Saved:
    """Only loops that were just read are saved, so a corrupt state never buries the last good one."""
    files = {loop.key: _files_of(repo, loop) for loop in loops}
    return save(repo, config, worktree, reason=reason, message=message, loops=files, wait=wait)


def _loops_near(repo: Repository, worktree: str) -> tuple[list[Loop], list[BadFileError]]:
    checkouts = list(dict.fromkeys((repo.root, worktree)))
    if not any(map(formats_in, checkouts)):
        return [], []
    from loopctl.loops.discovery import present_loops

    return present_loops(repo, checkouts)


def _is_driven(repo: Repository, loop: Loop) -> bool:
    """Whether a loopctl process drives it, and so checkpoints it."""
    from loopctl.loops.record import load_record

    record = load_record(repo, loop.key)
    return bool(record.run) and is_alive(record.driver)


def _files_of(repo: Repository, loop: Loop) -> dict[str, str]:
    """Also brings the record up to date, by which the loop is found if these files are lost."""
    from loopctl.loops.record import load_record, store_record, write_lock

    record = load_record(repo, loop.key)
    before = dict(vars(record))
    record.observe(repo, loop)
    if vars(record) != before:
        try:
            with write_lock(repo, loop.key, wait=2):
                record = load_record(repo, loop.key)
                record.observe(repo, loop)
                store_record(repo, record)
        except LoopctlError:
            pass  # Whoever holds the lock writes the record.
    files = {STATE: loop.path, DOCUMENTS: loop.documents.folder if loop.documents else "", OUTBOX: record.outbox}
    return {name: path for name, path in files.items() if path}
