"""Cancelling a loop: its state first, so that no further turn starts, then its driver."""

import os
import signal
import time
from contextlib import suppress

from loopctl.config import Config
from loopctl.driver.lease import loop_lock
from loopctl.driver.run import Run, Watcher
from loopctl.errors import BusyError
from loopctl.loops.editing import LostStateError, editing
from loopctl.loops.model import Stop
from loopctl.loops.record import Record, load_record
from loopctl.repository import Repository
from loopctl.system.process_identity import is_alive, pid_of
from loopctl.system.process_tree import end_processes

_REASON = "cancelled by the user"
_DRIVER_SECONDS = 30
_RETRY_SECONDS = 0.5


def has_own_driver(record: Record) -> bool:
    """A conversation that the user started is not ours to end; it stops driving at its next turn."""
    return bool(record.run) and is_alive(record.driver)


def cancel(repo: Repository, config: Config, known: Record) -> None:
    # Again and again, because a resume that is only starting is on no record yet, and will write over the mark.
    deadline = time.monotonic() + _DRIVER_SECONDS
    while time.monotonic() < deadline:
        _mark_cancelled(repo, known)
        _signal_driver(repo, known.key, signal.SIGTERM)
        with suppress(BusyError):
            return _finish(repo, config, known, wait=_RETRY_SECONDS)
    _signal_driver(repo, known.key, signal.SIGKILL)
    return _finish(repo, config, known, wait=_DRIVER_SECONDS)


def _mark_cancelled(repo: Repository, known: Record) -> None:
    with suppress(LostStateError), editing(repo, known) as (loop, _):
        if not loop.finished:
            loop.stop(Stop.CANCELLED, _REASON)


def _signal_driver(repo: Repository, key: str, number: signal.Signals) -> None:
    if has_own_driver(record := load_record(repo, key)):
        with suppress(ProcessLookupError):
            os.kill(pid_of(record.driver), number)


def _finish(repo: Repository, config: Config, known: Record, *, wait: float) -> None:
    with loop_lock(repo, known.key, known.id, wait=wait):
        record = load_record(repo, known.key)
        end_processes(record.run, record.child)
        _mark_cancelled(repo, known)
        if record.stop != Stop.CANCELLED or record.mode:
            Run(repo, config, record if record.id else known, Watcher()).release(Stop.CANCELLED, _REASON, notify=False)
