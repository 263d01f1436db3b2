"""Lock, read again, change: the only way that a loop's state and record are written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from loopctl.errors import BadFileError, LoopctlError
from loopctl.loops.checkpoint_note import keep_note
from loopctl.loops.discovery import Loss
from loopctl.loops.formats.registry import FORMATS, loop_class
from loopctl.loops.messages import discard_messages
from loopctl.loops.model import Loop, Stop
from loopctl.loops.record.parts import Grants, Progress
from loopctl.loops.record.store import keep_damaged_file, load_record, replace_record, store_record, write_lock
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.text_files import read_text

NOT_LAUNCHED = "not launched yet"


class LostStateError(LoopctlError):
    kind = "lost_state"

    def __init__(self, record: Record, loss: Loss, message: str = "") -> None:
        fate = "was overwritten by another loop" if loss is Loss.OVERWRITTEN else "has vanished"
        super().__init__(
            message or f"The state of {record.id}, {record.seen.state_file}, {fate}",
            f"`loopctl resume {argument(record.id)}` restores it from the last checkpoint.",
        )
        self.loss = loss


def reread(repo: Repository, record: Record) -> Loop:
    kind = recorded_class(record)
    try:
        loop = kind(repo, repo.absolute(record.seen.home), read_text(state_path(repo, record)))
    except FileNotFoundError:
        raise LostStateError(record, Loss.VANISHED) from None
    except BadFileError as problem:
        raise LostStateError(record, Loss.CORRUPT, problem.message) from None
    if loop.key != record.key:
        raise LostStateError(record, Loss.OVERWRITTEN)
    _apply_record(loop, record)
    return loop


def _apply_record(loop: Loop, record: Record) -> None:
    loop.hold_at_gate(record.gate_holding(loop))
    loop.ends_with_review = record.grants.reviews


def recorded_class(record: Record) -> type[Loop]:
    if record.seen.format not in FORMATS:
        raise later_format_error(record)
    return loop_class(record.seen.format)


def later_format_error(record: Record) -> LoopctlError:
    return LoopctlError(f"Loop {record.id} has the unknown format `{record.seen.format}`", "Upgrade loopctl.")


def state_path(repo: Repository, record: Record) -> str:
    return os.path.normpath(os.path.join(repo.root, record.seen.state_file))


@contextmanager
def editing(repo: Repository, known: Record) -> Iterator[tuple[Loop, Record]]:
    """Give the loop and its record as they are now, and write both back unless the block raises."""
    with write_lock(repo, known.key):
        loop = reread(repo, known)
        record = load_record(repo, known.key)
        _apply_record(loop, record)  # The stored record may be newer than the known one.
        yield loop, record
        record.observe_own_edit(loop)
        # The record goes first: a state that says `running` must never lack the record of its driver.
        store_record(repo, record)
        loop.save()
        if loop.changed and os.path.exists(loop.path):
            record.note_state_written(os.stat(loop.path).st_mtime_ns)
            store_record(repo, record)


@contextmanager
def editing_record(repo: Repository, key: str) -> Iterator[Record]:
    with write_lock(repo, key):
        record = load_record(repo, key)
        yield record
        store_record(repo, record)


def store_new_loop(repo: Repository, loop: Loop, grants: Grants) -> None:
    # It is not QUEUED, or `resume --all` would take it before `start` has recorded its agent and limits.
    progress = Progress(stop=Stop.PAUSED, reason=NOT_LAUNCHED, never_ran=True)
    record = Record(loop.key, progress=progress, grants=grants)
    record.observe(loop)
    record.require_set_up()
    discard_messages(repo, loop.key)
    keep_note(repo, loop.key, "")
    replace_record(repo, record)
    loop.changed = True
    loop.save()


def replace_lost_record(repo: Repository, loop: Loop, verify: str) -> None:
    """Begin a new record in one write, so that the loop is never without one, and so never without `verify`."""
    # Whether the loop's pull request gave leave to push is lost too, so it gives none.
    record = Record(loop.key, progress=Progress(reported_pr=loop.pull_request), grants=Grants(verify=verify))
    record.observe(loop)
    with write_lock(repo, loop.key):
        keep_damaged_file(repo, loop.key)
        replace_record(repo, record)
