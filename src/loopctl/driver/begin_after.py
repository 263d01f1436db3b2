"""Wait for the loop that this one was queued after, and then begin from its work."""

import time
from collections.abc import Callable

from loopctl.driver import events
from loopctl.driver.ending import Stopped
from loopctl.driver.ensure_worktree import ensure_worktree
from loopctl.driver.lease import loop_lock_by_key
from loopctl.driver.options import Options
from loopctl.driver.predecessor_text import why_it_waits
from loopctl.driver.predecessor_work import Beginning, finished_work, unfinished_work
from loopctl.driver.remote_watch import stop_if_taken_over
from loopctl.driver.run import Run
from loopctl.driver.verify_check import check_verify_commands
from loopctl.errors import BusyError, LoopctlError
from loopctl.loops.model import Stop
from loopctl.loops.predecessor import Fate, Predecessor, awaited_key, awaited_record, predecessor_of
from loopctl.system.printable import argument
from loopctl.worktrees.move_forward import move_forward

_POLL_SECONDS = 0.5
_LOCK_SECONDS = 1.0


def begin_after_predecessor(run: Run, options: Options) -> None:
    """Raises Stopped, which leaves the loop queued, where it is not to wait any longer."""
    run.checkpoint(str(Stop.QUEUED))  # Until now only its state file has its tasks, and the wait may take hours.
    beginning = _wait_for_work(run, options)
    ensure_worktree(run)
    grants = run.record.grants
    earlier = awaited_record(run.repo, run.record)
    sources = [run.repo.absolute(earlier.seen.worktree)] if earlier else []
    lacking = move_forward(run.repo, run.worktree, grants.first_commit, beginning.commit, [*sources, run.repo.root])
    run.checkpoint(str(Stop.QUEUED))  # A remote must not get a record that has begun, with the work from before.
    with run.edit_record() as record:
        record.begin_at(beginning.commit, time.time())
    run.emit(events.BeganAfter(grants.after_id, beginning.branch, beginning.commit))
    for what, cause in lacking.items():
        run.emit(events.NotTakenOver(what, cause))
    if not grants.setup and not run.config.setup:
        check_verify_commands(run)  # A setup command is followed by this check anyway.


def _wait_for_work(run: Run, options: Options) -> Beginning:
    announced = None
    ask_remote = _asking_remote(run)
    while True:
        stop_if_taken_over(run)
        predecessor = ask_remote() or predecessor_of(run.repo, run.record)
        if predecessor.fate is Fate.DONE:
            if beginning := _take_finished_work(run, force=options.force):
                return beginning
            predecessor = predecessor._replace(fate=Fate.RUNNING)
        if options.force:
            return unfinished_work(run)
        if not _is_worth_waiting_for(predecessor, options):
            raise Stopped(Stop.QUEUED, why_it_waits(predecessor))
        if predecessor != announced:
            run.emit(events.AwaitsPredecessor(why_it_waits(predecessor)))
            announced = predecessor
        time.sleep(_POLL_SECONDS)


def _asking_remote(run: Run) -> Callable[[], Predecessor | None]:
    if run.keeper is None:
        return lambda: None
    from loopctl.driver.predecessor_elsewhere import Lookout  # Without a remote, `resume` is spared these imports.

    return Lookout(run, run.keeper.slot).predecessor


def _is_worth_waiting_for(predecessor: Predecessor, options: Options) -> bool:
    if not options.launches_agent or predecessor.fate.ends_the_wait:
        return False
    # `resume --all` must come to an end, and its next run looks again.
    return predecessor.fate is Fate.RUNNING or not options.unattended


def _take_finished_work(run: Run, *, force: bool) -> Beginning | None:
    """Returns None while another command has the predecessor, as `merge` does, whose result is not known yet."""
    after_id = run.record.grants.after_id
    try:
        if awaited_record(run.repo, run.record) is None:
            return finished_work(run)  # The lock may be a later loop's by now.
        with loop_lock_by_key(run.repo, awaited_key(run.record), after_id, wait=_LOCK_SECONDS):
            is_still_done = predecessor_of(run.repo, run.record).fate is Fate.DONE
            return finished_work(run) if is_still_done else None
    except BusyError:
        return None
    except LoopctlError as error:
        if force:
            run.emit(events.NotTakenOver(f"all of the work of {after_id}", error.message))
            return None
        way_on = f"`loopctl resume {argument(run.record.id)} --force` begins without that"
        raise Stopped(Stop.ERROR, f"the work of {after_id} can't be taken over: {error.message}. {way_on}") from None
