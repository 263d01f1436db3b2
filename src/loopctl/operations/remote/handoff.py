"""`handoff`: stop a loop, publish all that it has, and release it for another machine."""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass, field

from loopctl.checkpoints.save.new_checkpoint import Saved
from loopctl.checkpoints.stored_format import HANDOFF
from loopctl.config import Config
from loopctl.driver.ending import Ending
from loopctl.driver.event_listener import Listener
from loopctl.driver.keeper_process import holding_link
from loopctl.driver.lease import loop_lock
from loopctl.driver.liveness import Drivers, live_loopctl
from loopctl.driver.release import end_started_processes, release
from loopctl.driver.remote_lease import insist_on_not_moved, open_slot
from loopctl.driver.run import Run
from loopctl.errors import BusyError, LoopctlError, explained
from loopctl.loops.discovery import LoopEntry, find_loop
from loopctl.loops.locked_editing import editing_record
from loopctl.loops.model import Standing, Stop
from loopctl.loops.record.holder import UsersConversation
from loopctl.loops.save_state import save_worktree
from loopctl.remote.address import Remote
from loopctl.remote.catalog import list_cards
from loopctl.remote.link import link_file_of_loop, remote_link_of
from loopctl.remote.outgoing.packing import LeftBehind, pack_loop
from loopctl.remote.ownership import MovedError
from loopctl.remote.reasons import HANDED_OFF
from loopctl.remote.slot import Slot
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.signals import signals_raise

_DRIVER_SECONDS = 120.0
_UNFINISHED = "its handoff did not finish"
_STOPS_THAT_NEED_NO_PERSON = (None, Stop.INTERRUPTED, Stop.PAUSED, Stop.QUEUED)


@dataclass(frozen=True)
class HandedOff:
    name: str
    is_loop: bool = True
    remote_id: str = ""
    left_behind: LeftBehind = field(default_factory=LeftBehind)
    left_out: tuple[tuple[str, str], ...] = ()
    """What no checkpoint holds, with the reason."""
    stopped_driver: bool = False
    taken_by: str = ""
    """The machine that took it the moment that its driver let go."""


def hand_off_loop(repo: Repository, config: Config, remote: Remote, entry: LoopEntry, *, dry_run: bool) -> HandedOff:
    """Whatever can be foreseen to fail does so before the driver is stopped."""
    if problem := entry.state_problem or entry.record_problem:
        raise problem
    if entry.loop is None:
        raise LoopctlError(f"The state of {entry.id} is lost", f"`loopctl resume {argument(entry.id)}` restores it.")
    _check_remote(repo, remote, entry)
    _refuse_foreign_driver(repo, entry)
    driver = live_loopctl(entry.record)
    if dry_run:
        return HandedOff(entry.id, stopped_driver=driver is not None)
    if driver:
        with suppress(ProcessLookupError):
            os.kill(driver.pid, signal.SIGTERM)
    with signals_raise(), loop_lock(repo, entry, wait=_DRIVER_SECONDS if driver else 0):
        entry = find_loop(repo, entry.record.key) or entry
        link_file = link_file_of_loop(repo, entry.record.key, entry.id)
        with holding_link(link_file):
            slot = open_slot(remote, link_file, entry, offline=False)
            return _stop_and_publish(config, slot, entry, stopped_driver=driver is not None)


def left_out_besides_private(saved: Saved, left_behind: LeftBehind) -> tuple[tuple[str, str], ...]:
    """Private files are named on a line of their own."""
    return tuple((path, why) for path, why in saved.left_out if path not in left_behind.withheld)


def _check_remote(repo: Repository, remote: Remote, entry: LoopEntry) -> None:
    link = remote_link_of(repo, entry)
    cards = {card.id: card for card in list_cards(repo, remote)}
    if link:
        insist_on_not_moved(repo, remote, entry, link, cards.get(link.id))


def _refuse_foreign_driver(repo: Repository, entry: LoopEntry) -> None:
    """A conversation that loopctl's hooks drive stops at its next turn. One that a plugin drives would go on."""
    if live_loopctl(entry.record) or entry.finished:
        return
    if isinstance(entry.record.holder, UsersConversation) and not entry.record.plugin_drives:
        return
    if driver := Drivers(repo).of_loop(entry):
        raise BusyError(f"Loop {entry.id} is driven by {driver}, which is not loopctl's to end", "Close that first.")


def _stop_and_publish(config: Config, slot: Slot, entry: LoopEntry, *, stopped_driver: bool) -> HandedOff:
    repo = slot.link_file.repo
    earlier_problem = slot.link.problem
    # A successful push clears this, so that after a kill `status` doesn't claim that the remote has the work.
    slot.note(slot.link._replace(problem=_UNFINISHED))
    try:
        _stop_here(repo, config, entry)
        return _publish(config, slot, entry, stopped_driver=stopped_driver)
    except MovedError as moved:
        slot.note(slot.link._replace(problem=earlier_problem))
        if stopped_driver and moved.card and not earlier_problem:
            return HandedOff(entry.id, remote_id=slot.link.id, stopped_driver=True, taken_by=moved.machine)
        raise
    except (LoopctlError, OSError) as failure:
        error = explained(failure)
        _note_failure(slot, entry, error.message)
        error.message = f"Loop {entry.id} is stopped, and the remote lacks its latest work: {error.message}"
        raise error from None


def _note_failure(slot: Slot, entry: LoopEntry, problem: str) -> None:
    """The loop is still here, and must not show as being elsewhere."""
    slot.note(slot.link._replace(problem=problem))
    with editing_record(slot.link_file.repo, entry.record.key) as record:
        if record.progress.reason == HANDED_OFF:
            record.release(Stop.PAUSED, _UNFINISHED)


def _stop_here(repo: Repository, config: Config, entry: LoopEntry) -> None:
    """A loop that waits for a person goes as it is, so that no machine takes it up by itself."""
    record = entry.record
    end_started_processes(record)
    run = Run(repo, config, record, Listener())
    if record.seen.standing is Standing.ACTIVE and record.progress.stop in _STOPS_THAT_NEED_NO_PERSON:
        release(run, Ending(Stop.PAUSED, HANDED_OFF), quietly=True)
    elif record.is_held:
        release(run, Ending(record.progress.stop or Stop.PAUSED, record.progress.reason), quietly=True)


def _publish(config: Config, slot: Slot, entry: LoopEntry, *, stopped_driver: bool) -> HandedOff:
    repo = slot.link_file.repo
    home = repo.absolute(entry.record.seen.home)
    saved = save_worktree(repo, config, entry.worktree, reason=HANDOFF, state_home=home)
    packed = pack_loop(repo, config, entry.record.key, slot.link.after, slot.last_parcel())
    slot.publish(packed.parcel, holds=False)
    slot.note(slot.link._replace(was_handed_off=True))
    return HandedOff(
        entry.id,
        remote_id=slot.link.id,
        left_behind=packed.left_behind,
        left_out=left_out_besides_private(saved, packed.left_behind),
        stopped_driver=stopped_driver,
    )
