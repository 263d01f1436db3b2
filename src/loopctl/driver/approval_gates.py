"""Steps that wait for a person's yes: a spec, or a deployment."""

from loopctl.driver import budget
from loopctl.driver.ending import Ending, Stopped, stop_unless_active
from loopctl.driver.ensure_worktree import ensure_worktree
from loopctl.driver.event_listener import ANSWER_SECONDS
from loopctl.driver.events import GateApproved
from loopctl.driver.notify import notify
from loopctl.driver.remote_watch import publish_soon
from loopctl.driver.run import Run
from loopctl.loops.model import Step, Stop


def ask_listener(run: Run, step: Step) -> None:
    """Put the gate to whoever follows the run. Raises Stopped unless they approve in time."""
    with run.edit_record() as record:
        record.wait_at_gate(step)
    run.checkpoint("approval")
    publish_soon(run)
    notify(run, Ending(Stop.APPROVAL, step.gate))
    if not run.listener.confirm(step.gate, _seconds_to_answer(run)):
        raise Stopped(Stop.APPROVAL, step.gate)
    ensure_worktree(run)
    approve(run)


def approve(run: Run) -> None:
    with run.edit() as (loop, record):
        stop_unless_active(loop)
        record.approve(loop.step())
        loop.approve()
    run.emit(GateApproved())


def _seconds_to_answer(run: Run) -> float:
    seconds_left = budget.left(run.record, "duration")
    return ANSWER_SECONDS if seconds_left is None else min(seconds_left, ANSWER_SECONDS)
