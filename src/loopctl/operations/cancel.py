"""Cancel a loop: its state first, so that no further turn starts, and then its driver."""

import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass

from loopctl.config import Config
from loopctl.driver.ending import Ending
from loopctl.driver.event_listener import Listener
from loopctl.driver.last_step import step_under_way
from loopctl.driver.lease import loop_lock
from loopctl.driver.liveness import Drivers, LiveDriver, live_loopctl
from loopctl.driver.plugin_silencing import end_silence
from loopctl.driver.release import end_started_processes, release
from loopctl.driver.run import Run
from loopctl.errors import BusyError
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.locked_editing import LostStateError, editing, reread
from loopctl.loops.model import ITERATION, Step, Stop
from loopctl.loops.record.store import load_record
from loopctl.repository import Repository

_ENDING = Ending(Stop.CANCELLED, "cancelled by the user")
_DRIVER_SECONDS = 30
_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Cancellation:
    cancelled: bool
    """False for a loop that had ended already."""
    stopped_driver: bool = False
    still_open: LiveDriver | None = None
    """A conversation that the user started is not ours to end. It stops driving at its next turn."""
    after_step: str = ""
    """The title of the step that the loop completes first."""


def followers_first(entries: list[LoopEntry]) -> list[LoopEntry]:
    """A loop that waits for another of them must not begin, or stop by itself, while that one is being cancelled."""
    return sorted(entries, key=lambda entry: not entry.record.grants.waits_for)


def check_cancellable(repo: Repository, entry: LoopEntry) -> None:
    """Raise for a loop that has no driver to stop, and no state or record in which to say that it is cancelled."""
    if live_loopctl(entry.record):
        return
    if entry.state_problem:
        raise entry.state_problem
    if entry.record_problem and entry.record_is_lost:
        raise entry.record_problem
    if not entry.finished:
        reread(repo, entry.record)


def cancel_after_step(repo: Repository, config: Config, entry: LoopEntry, *, dry_run: bool) -> Cancellation:
    """Ask the driver to stop once its step is complete. Where it has none under way, this is a plain cancel."""
    step = _ask_driver_to_stop(repo, entry, dry_run=dry_run)
    if step is None:
        return cancel(repo, config, entry, dry_run=dry_run)
    return Cancellation(cancelled=True, after_step=step.title)


def _ask_driver_to_stop(repo: Repository, entry: LoopEntry, *, dry_run: bool) -> Step | None:
    if not _takes_its_turns_from_loopctl(repo, entry):
        return None
    if dry_run:
        return step_under_way(reread(repo, entry.record), entry.record)
    with editing(repo, entry.record) as (loop, record):
        step = step_under_way(loop, record)
        if step is None:
            return None
        record.stop_after(step)
        # The plugin runs all iterations in one conversation, and only the state file can tell it to begin no other.
        plugin_must_stop = record.plugin_drives and step.name == ITERATION
        if plugin_must_stop:
            loop.stop(_ENDING.why, _ENDING.reason)
    if plugin_must_stop:
        end_silence(entry.worktree)
    return step


def _takes_its_turns_from_loopctl(repo: Repository, entry: LoopEntry) -> bool:
    """A plugin that drives alone reads no record. A plain cancel lets it finish its turn anyway."""
    if live_loopctl(entry.record):
        return True
    return entry.record.conversation_drives and Drivers(repo).of_loop(entry) is not None


def cancel(repo: Repository, config: Config, entry: LoopEntry, *, dry_run: bool) -> Cancellation:
    check_cancellable(repo, entry)
    has_our_driver = live_loopctl(entry.record) is not None
    if not has_our_driver and (entry.finished or reread(repo, entry.record).finished):
        return Cancellation(cancelled=False)
    if not dry_run:
        _stop_loop_and_driver(repo, config, entry)
    if has_our_driver:
        return Cancellation(cancelled=True, stopped_driver=True)
    return Cancellation(cancelled=True, still_open=Drivers(repo).of_loop(entry))


def _stop_loop_and_driver(repo: Repository, config: Config, entry: LoopEntry) -> None:
    # This is repeated, because a resume that is only starting is on no record yet, and will write over the mark.
    deadline = time.monotonic() + _DRIVER_SECONDS
    while time.monotonic() < deadline:
        _mark_cancelled(repo, entry)
        _signal_driver(repo, entry, signal.SIGTERM)
        with suppress(BusyError):
            _release_once_free(repo, config, entry, wait=_RETRY_SECONDS)
            return
    _signal_driver(repo, entry, signal.SIGKILL)
    _release_once_free(repo, config, entry, wait=_DRIVER_SECONDS)


def _mark_cancelled(repo: Repository, entry: LoopEntry) -> None:
    with suppress(LostStateError), editing(repo, entry.record) as (loop, _):
        if not loop.finished:
            loop.stop(_ENDING.why, _ENDING.reason)


def _signal_driver(repo: Repository, entry: LoopEntry, number: signal.Signals) -> None:
    if driver := live_loopctl(load_record(repo, entry.record.key)):
        with suppress(ProcessLookupError):
            os.kill(driver.pid, number)


def _release_once_free(repo: Repository, config: Config, entry: LoopEntry, *, wait: float) -> None:
    with loop_lock(repo, entry, wait=wait):
        record = load_record(repo, entry.record.key)
        end_started_processes(record)
        _mark_cancelled(repo, entry)
        if record.progress.stop is Stop.CANCELLED and not record.is_held:
            return  # The driver released it on its way out.
        release(Run(repo, config, record if record.id else entry.record, Listener()), _ENDING, quietly=True)
