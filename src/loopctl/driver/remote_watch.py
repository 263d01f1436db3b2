"""Let an agent work only while the loop's lease on the remote holds. Hooks import this, and never ask the remote."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver import events
from loopctl.driver.ending import Stopped
from loopctl.driver.liveness import live_loopctl
from loopctl.driver.run import Run
from loopctl.errors import BusyError
from loopctl.loops.model import Step, Stop
from loopctl.loops.record.holder import LoopctlHolder, Nobody, UsersConversation
from loopctl.loops.record.store import write_lock
from loopctl.remote.address import has_remote
from loopctl.remote.link import LinkFile, link_file_of_loop
from loopctl.remote.reasons import awaiting_remote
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
        keeper.start()  # A resume that launches no agent may still run a long setup command.
        _pause_until(run, keeper, lambda: keeper.permits_work)
        _report_news(run, keeper)


def stop_if_taken_over(run: Run) -> None:
    if run.keeper and run.keeper.moved:
        raise Stopped(Stop.PAUSED, run.keeper.moved.reason)
    if run.keeper and run.keeper.has_crashed:
        raise Stopped(
            Stop.INTERRUPTED, "its lease on the remote can no longer be renewed, through a fault of loopctl's"
        )


def publish_soon(run: Run) -> None:
    if run.keeper:
        run.keeper.publish_at_once()
    elif has_remote(run.repo):
        link_file_of_loop(run.repo, run.record.key, run.record.id).ask_to_publish()


def renew_before_turn(run: Run, step: Step) -> None:
    """The same push publishes the step that has just ended."""
    if run.keeper:
        renew(run, insists=_reaches_the_world(run, step))
    elif has_remote(run.repo):
        _renew_from_hook(run, insists=_reaches_the_world(run, step))


def _reaches_the_world(run: Run, step: Step) -> bool:
    return bool(step.gate) or (step.publishes and run.record.allows_push(run.active_loop()))


def renew(run: Run, *, insists: bool) -> None:
    """With `insists`, only a renewal will do. Otherwise a lease that still holds is enough if the remote is slow."""
    keeper = run.keeper
    if keeper is None or not keeper.is_at_work:
        stop_if_taken_over(run)
        return
    asked_at = uptime()
    keeper.publish_at_once()
    # Each turn would wait in vain for a remote that is known to be down.
    if not keeper.is_out_of_touch:
        _wait_for_attempt(keeper, asked_at)
    if insists:
        _pause_until(run, keeper, lambda: keeper.has_renewed_since(asked_at) or not keeper.needs_lease)
    pause_while_lapsed(run)


def left_behind_events(left: "LeftBehind") -> list[events.Event]:
    found: list[events.Event] = []
    if left.withheld:
        found.append(events.FilesStayHere(left.withheld, left.uncommits))
    if left.too_large:
        found.append(events.TooLargeToPublish(left.too_large))
    return found


def _report_news(run: Run, keeper: "Keeper") -> None:
    for event in left_behind_events(keeper.take_news_of_left_behind()):
        run.emit(event)
    if problem := keeper.take_news_of_problem():
        run.emit(events.NotPublished(problem))


def _wait_for_attempt(keeper: "Keeper", asked_at: float) -> None:
    while keeper.is_at_work and keeper.last_attempt.began < asked_at and uptime() - asked_at < _RENEWAL_SECONDS:
        time.sleep(_POLL_SECONDS)


def _pause_until(run: Run, keeper: "Keeper", may_go_on: Callable[[], bool]) -> None:
    stop_if_taken_over(run)
    if may_go_on():
        return
    mark, child = _processes_of(run)
    with ExitStack() as locks:
        # One of the agent's hooks could otherwise be paused while it holds a lock that we are about to need.
        with suppress(BusyError):
            locks.enter_context(WorktreeStore(run.repo, run.worktree).lock(_LOCK_SECONDS))
            locks.enter_context(write_lock(run.repo, run.record.key, wait=_LOCK_SECONDS))
        paused = pause_processes(mark, child)
    paused_at = time.monotonic()
    try:
        _wait_for_lease(run, keeper, may_go_on)
    except BaseException:
        end_processes(mark, child)
        raise
    unpause_processes(paused)
    run.paused_seconds += time.monotonic() - paused_at


def _processes_of(run: Run) -> tuple[str, str]:
    holder = run.record.holder
    if isinstance(holder, LoopctlHolder):
        return holder.mark, holder.child
    return (holder.last_mark if isinstance(holder, Nobody) else ""), ""


def _wait_for_lease(run: Run, keeper: "Keeper", may_go_on: Callable[[], bool]) -> None:
    before = run.record.progress
    keeper.publish_at_once()
    cause = keeper.last_attempt.problem or "it has not answered in time"
    command = "resume" if live_loopctl(run.record) else "merge"
    run.emit(events.LeaseLapsed(run.record.id, cause, command))
    run.checkpoint("waiting")
    while not may_go_on():
        stop_if_taken_over(run)
        if run.record.progress.waiting_until < time.time():
            with run.edit_record() as record:
                record.wait_until(time.time() + keeper.retry_seconds, awaiting_remote(cause))
        time.sleep(_POLL_SECONDS_WHILE_PAUSED)
    with run.edit_record() as record:
        record.wait_until(before.waiting_until, before.reason)
    run.emit(events.LeaseRegained())


def _renew_from_hook(run: Run, *, insists: bool) -> None:
    """Another process keeps the lease. The user's own agent is not ours to pause, so it gets no turn without one."""
    link_file = link_file_of_loop(run.repo, run.record.key, run.record.id)
    link = link_file.read()
    link_file.ask_to_publish()
    if link is None or not link.commit or link.is_offline:
        return
    is_users_own = isinstance(run.record.holder, UsersConversation)
    resume = f"loopctl resume {argument(run.record.id)}" + (" --here" if is_users_own else "")
    way_on = f"`{resume}` goes on, with --offline if need be"
    if insists:
        if not _is_soon_renewed(link_file, link.lease_ends):
            raise Stopped(Stop.PAUSED, f"the remote did not renew its lease, which this step needs; {way_on}")
    elif is_users_own and not link.has_lease(run.config.lease_seconds):
        raise Stopped(Stop.PAUSED, f"its lease on the remote has lapsed; {way_on}")


def _is_soon_renewed(link_file: LinkFile, old_end: float) -> bool:
    deadline = uptime() + _RENEWAL_SECONDS
    while uptime() < deadline:
        link = link_file.read()
        if link and link.lease_ends > max(old_end, uptime()):
            return True
        time.sleep(_POLL_SECONDS_WHILE_PAUSED)
    return False
