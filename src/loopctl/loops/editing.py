"""Lock, re-read, change: the only way that a loop's state and record are written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from loopctl.errors import BadFileError, LoopctlError
from loopctl.loops.discovery import Loss, read_loop
from loopctl.loops.formats.registry import loop_class
from loopctl.loops.model import Loop, Stop
from loopctl.loops.record import Record, load_record, store_record, write_lock
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.text_files import TextFile


class LostStateError(LoopctlError):
    kind = "lost_state"

    def __init__(self, record: Record, loss: Loss, cause: str = "") -> None:
        causes = {Loss.VANISHED: "has vanished", Loss.OVERWRITTEN: "was overwritten by another loop"}
        super().__init__(
            cause or f"The state of {record.id}, {record.state}, {causes[loss]}",
            f"`loopctl resume {argument(record.id)}` restores it from the last checkpoint.",
        )
        self.loss = loss


def reread(repo: Repository, record: Record) -> Loop:
    try:
        loop = read_loop(repo, loop_class(record.format), repo.absolute(record.home), state_path(repo, record))
    except FileNotFoundError:
        raise LostStateError(record, Loss.VANISHED) from None
    except BadFileError as problem:
        raise LostStateError(record, Loss.CORRUPT, problem.message) from None
    if loop.key != record.key:
        raise LostStateError(record, Loss.OVERWRITTEN)
    return loop


def state_path(repo: Repository, record: Record) -> str:
    return os.path.normpath(os.path.join(repo.root, record.state))


@contextmanager
def editing(repo: Repository, known: Record) -> Iterator[tuple[Loop, Record]]:
    """Nothing is written if the block raises."""
    with write_lock(repo, known.key):
        loop, record = reread(repo, known), load_record(repo, known.key)
        yield loop, record
        record.observe(repo, loop)
        record.began = loop.began
        # The record goes first: a state that says `running` must never lack the record of its driver.
        store_record(repo, record)
        loop.save()
        if loop.changed and os.path.exists(loop.path):
            record.written = os.stat(loop.path).st_mtime_ns
            store_record(repo, record)


@contextmanager
def editing_record(repo: Repository, key: str) -> Iterator[Record]:
    with write_lock(repo, key):
        record = load_record(repo, key)
        yield record
        store_record(repo, record)


def store_new_loop(repo: Repository, loop: Loop, *, verify: str, setup: str, step_verify: dict[str, str]) -> None:
    record = Record(loop.key, stop=Stop.PAUSED, reason="not launched yet", set_up_for="new")
    record.verify, record.setup, record.step_verify = verify, setup, step_verify
    record.observe(repo, loop)
    store_record(repo, record)
    loop.changed = True
    loop.save()


def assign(loop: Loop, values: dict[str, str]) -> None:
    """Refuses values that would make the file unreadable, or another loop's."""
    for key, value in values.items():
        loop.set(key, value)
    try:
        changed = type(loop)(loop.repo, loop.home, TextFile(loop.path, loop.encode()))
    except BadFileError as problem:
        raise LoopctlError(f"Nothing was set, because then: {problem.problem}", "Give another value.") from None
    if changed.key != loop.key:
        raise LoopctlError("Nothing was set: that value is part of the loop's identity", "Edit the file instead.")
