"""Let go of a loop, leaving it checkpointed and with the reason on record."""

import os

from loopctl.driver import outbox, plugin_silencing
from loopctl.driver.ending import Ending
from loopctl.driver.events import LeftRunning, Released
from loopctl.driver.message_delivery import report_messages_never_given
from loopctl.driver.notify import notify
from loopctl.driver.run import Run
from loopctl.driver.turn_history import close_open_turn
from loopctl.loops.locked_editing import LostStateError
from loopctl.loops.model import Standing, Stop
from loopctl.loops.record.holder import LoopctlHolder, Nobody
from loopctl.loops.record.store import loop_folder
from loopctl.loops.record.transitions import Record
from loopctl.system.process_tree import end_processes
from loopctl.system.started_processes import started_by

_NOT_WORTH_A_NOTIFICATION = (Stop.INTERRUPTED, Stop.PAUSED, Stop.QUEUED)
_MAY_CUT_A_TURN_OFF = (Stop.INTERRUPTED, Stop.PAUSED, Stop.BUDGET, Stop.ERROR)


def release(run: Run, ending: Ending, *, quietly: bool = False) -> Ending:
    """Returns the ending that was recorded, which is the state file's own if that had stopped already."""
    try:
        ending = _stop_state(run, ending)
    except LostStateError:
        pass  # The record alone will say why.
    close_open_turn(run)
    with run.edit_record() as record:
        plugin_silencing.remove_handed_over_step(run.worktree)
        if ending.why is Stop.DONE:
            outbox.remove_outbox(run.repo, record)
        record.release(ending.why, ending.reason)
    if os.path.isdir(run.worktree):
        plugin_silencing.end_silence(run.worktree)
        run.checkpoint(str(ending.why))
    if ending.why is Stop.DONE:
        report_messages_never_given(run)
    run.emit(Released(ending))
    if not quietly and ending.why not in _NOT_WORTH_A_NOTIFICATION:
        notify(run, ending)
    return ending


def report_left_running(run: Run) -> None:
    if processes := started_by(loop_folder(run.repo, run.record.key)):
        run.emit(LeftRunning(processes))


def end_started_processes(record: Record) -> int:
    """End whatever the loop's present or last loopctl process started, and return how many there were."""
    holder = record.holder
    if isinstance(holder, LoopctlHolder):
        return end_processes(holder.mark, holder.child)
    if isinstance(holder, Nobody):
        return end_processes(holder.last_mark, "")
    return 0


def _stop_state(run: Run, ending: Ending) -> Ending:
    with run.edit() as (loop, record):
        if record.progress.step_to_verify and ending.why in _MAY_CUT_A_TURN_OFF:
            loop.take_back_tick(record.progress.step_to_verify)
        if loop.standing is Standing.ACTIVE:
            loop.stop(ending.why, ending.reason)
            return ending
        if Stop(loop.standing) is ending.why and ending.reason:
            return ending
        return Ending(Stop(loop.standing), loop.reason)
