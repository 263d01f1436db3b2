"""Cancelling a loop: its state first, so that no further turn starts, then its driver."""

import os
import signal
from contextlib import suppress

from loopctl.config import Config
from loopctl.driver.process_tree import end_processes
from loopctl.driver.run import Run, Watcher
from loopctl.driver.run_locks import loop_lock
from loopctl.errors import BusyError
from loopctl.loops.editing import LostStateError
from loopctl.loops.model import Stop
from loopctl.loops.record import Record, load_record
from loopctl.processes import is_alive, pid_of
from loopctl.repository import Repository

_REASON = "cancelled by the user"
_DRIVER_SECONDS = 30


def has_own_driver(record: Record) -> bool:
    """A conversation that the user started is not ours to end; it stops driving at its next turn."""
    return bool(record.run) and is_alive(record.driver)


def cancel(repo: Repository, config: Config, known: Record) -> None:
    run = Run(repo, config, known, Watcher())
    _mark_cancelled(run)
    _signal_driver(repo, known.key, signal.SIGTERM)
    try:
        _finish(run)
    except BusyError:
        _signal_driver(repo, known.key, signal.SIGKILL)
        _finish(run)


def _mark_cancelled(run: Run) -> None:
    with suppress(LostStateError), run.edit() as (loop, _):
        if not loop.finished:
            loop.stop(Stop.CANCELLED, _REASON)


def _signal_driver(repo: Repository, key: str, number: signal.Signals) -> None:
    if has_own_driver(record := load_record(repo, key)):
        with suppress(ProcessLookupError):
            os.kill(pid_of(record.driver), number)


def _finish(run: Run) -> None:
    with loop_lock(run.repo, run.record.key, run.record.id, wait=_DRIVER_SECONDS):
        record = load_record(run.repo, run.record.key)
        end_processes(record.run, record.child)
        # A resume that was starting just then may have written over the first mark.
        _mark_cancelled(run)
        if record.stop != Stop.CANCELLED or record.mode:
            run.release(Stop.CANCELLED, _REASON, notify=False)
