"""`cancel --after-step`, as the driver sees it: no other step begins once the one under way is over."""

from loopctl.driver.ending import Stopped
from loopctl.driver.run import Run
from loopctl.loops.model import ITERATION, Loop, Standing, Step, Stop
from loopctl.loops.record.transitions import Record


def step_under_way(loop: Loop, record: Record) -> Step | None:
    if loop.standing is not Standing.ACTIVE:
        return None
    step = loop.step()
    return step if step.key == record.progress.step else None


def stop_if_last_step_is_over(run: Run) -> None:
    last_step = run.record.progress.last_step
    if not last_step:
        return
    step = step_under_way(run.active_loop(), run.record)
    if step is None or (step.name == ITERATION and step.title != last_step):
        raise Stopped(Stop.CANCELLED, f"cancelled by the user after {last_step}")
