"""Let an agent work only while the loop's lease on the remote holds. Hooks import this, and never ask the remote."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver import events
from loopctl.driver.ending import Stopped
from loopctl.driver.run import Run
from loopctl.errors import BusyError
from loopctl.loops.model import Step, Stop
from loopctl.loops.record.holder import LoopctlHolder, Nobody, UsersConversation
from loopctl.loops.record.store import write_lock
from loopctl.remote.address import has_remote
from loopctl.remote.link import link_file_of_loop
from loopctl.remote.portable_record import TAKEN_OVER
from loopctl.system.machine import uptime
from loopctl.system.printable import argument
from loopctl.system.process_tree import end_processes, pause_processes, unpause_processes

if TYPE_CHECKING:
    from loopctl.remote.keeper import Keeper
    from loopctl.remote.outgoing.packing import LeftBehind

_POLL_SECONDS = 0.01
_POLL_SECONDS_WHILE_PAUSED = 0.1
_RENEWAL_SECONDS = 10.0
_LOCK_SECONDS = 0.5


def keep_watch(run: Run) -> None:
    """Call this several times a second while an agent or a command is at work."""
    pause_while_lapsed(run)
    run.checkpoint_if_due()


def pause_while_lapsed(run: Run) -> None:
    """Raises Stopped once another machine has the loop."""
    if keeper := run.keeper:
        _pause_until(run, keeper, lambda: keeper.permits_work)


def stop_if_taken_over(run: Run) -> None:
    if run.keeper and run.keeper.moved:
        raise Stopped(Stop.PAUSED, reason_after_take_over(run.keeper.moved.machine))


def reason_after_take_over(machine: str) -> str:
    return f"{TAKEN_OVER} {machine or 'another machine'}"


def publish_soon(run: Run) -> None:
    if run.keeper:
        run.keeper.publish_at_once()
    elif has_remote(run.repo):
        link_file_of_loop(run.repo, run.record.key, run.record.id).ask_to_publish()


def renew_before_turn(run: Run, step: Step) -> None:
    """The same push publishes the step that has just ended."""
    if run.keeper:
        reaches_the_world = bool(step.gate) or (step.publishes and run.record.allows_push(run.active_loop()))
        renew(run, insists=reaches_the_world)
    elif has_remote(run.repo):
        publish_soon(run)
        _stop_users_conversation_without_lease(run)


def renew(run: Run, *, insists: bool) -> None:
    """With `insists`, only a renewal will do. Otherwise a lease that still holds is enough if the remote is slow."""
    keeper = run.keeper
    if keeper and keeper.is_at_work:
        asked_at = uptime()
        keeper.publish_at_once()
        # Each turn would wait in vain for a remote that is known to be down.
        if keeper.last_attempt.renewed or not keeper.last_attempt.began:
            _wait_for_attempt(keeper, asked_at)
        if insists and keeper.needs_lease:
            _pause_until(run, keeper, lambda: keeper.has_renewed_since(asked_at) or not keeper.needs_lease)
        pause_while_lapsed(run)


def left_behind_events(left: "LeftBehind") -> list[events.Event]:
    found: list[events.Event] = []
    if left.withheld:
        found.append(events.FilesStayHere(left.withheld, left.uncommits))
    if left.too_large:
        found.append(events.TooLargeToPublish(left.too_large))
    return found


def _wait_for_attempt(keeper: "Keeper", asked_at: float) -> None:
    while keeper.is_at_work and keeper.last_attempt.began < asked_at and uptime() - asked_at < _RENEWAL_SECONDS:
        time.sleep(_POLL_SECONDS)


def _pause_until(run: Run, keeper: "Keeper", may_go_on: Callable[[], bool]) -> None:
    stop_if_taken_over(run)
    for event in left_behind_events(keeper.take_news_of_left_behind()):
        run.emit(event)
    if may_go_on():
        if problem := keeper.last_attempt.problem:
            run.emit_once(events.NotPublished(problem))
        return
    mark, child = _processes_of(run)
    with ExitStack() as locks:
        # One of the agent's hooks could otherwise be paused while it holds a lock that we are about to need.
        with suppress(BusyError):
            locks.enter_context(WorktreeStore(run.repo, run.worktree).lock(_LOCK_SECONDS))
            locks.enter_context(write_lock(run.repo, run.record.key, wait=_LOCK_SECONDS))
        paused = pause_processes(mark, child)
    try:
        _wait_for_lease(run, keeper, may_go_on)
    except BaseException:
        end_processes(mark, child)
        raise
    unpause_processes(paused)


def _processes_of(run: Run) -> tuple[str, str]:
    holder = run.record.holder
    if isinstance(holder, LoopctlHolder):
        return holder.mark, holder.child
    return (holder.last_mark if isinstance(holder, Nobody) else ""), ""


def _wait_for_lease(run: Run, keeper: "Keeper", may_go_on: Callable[[], bool]) -> None:
    before = run.record.progress
    keeper.publish_at_once()
    cause = keeper.last_attempt.problem or "it has not answered in time"
    run.emit(events.LeaseLapsed(run.record.id, cause))
    run.checkpoint("waiting")
    while not may_go_on():
        stop_if_taken_over(run)
        if run.record.progress.waiting_until < time.time():
            with run.edit_record() as record:
                record.wait_until(time.time() + keeper.retry_seconds, f"paused until the remote answers: {cause}")
        time.sleep(_POLL_SECONDS_WHILE_PAUSED)
    with run.edit_record() as record:
        record.wait_until(before.waiting_until, before.reason)
    run.emit(events.LeaseRegained())


def _stop_users_conversation_without_lease(run: Run) -> None:
    """That agent is not ours to pause, so it gets no further turn."""
    if not isinstance(run.record.holder, UsersConversation):
        return
    link = link_file_of_loop(run.repo, run.record.key, run.record.id).read()
    if link and link.commit and not link.is_offline and link.lease_ends <= uptime():
        way_on = f"`loopctl resume {argument(run.record.id)} --here` goes on, with --offline if need be"
        raise Stopped(Stop.PAUSED, f"its lease on the remote has lapsed; {way_on}")
