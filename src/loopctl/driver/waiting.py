"""Wait between turns: out a backoff, or until one of the loop's agents is free."""

import time
from collections.abc import Callable

from loopctl.agents.shared_limits import Rest
from loopctl.driver import budget, events
from loopctl.driver.last_step import stop_if_last_step_is_over
from loopctl.driver.notify import notify_of_wait
from loopctl.driver.remote_watch import publish_soon, stop_if_taken_over
from loopctl.driver.roster import agents_for, choose
from loopctl.driver.run import Run
from loopctl.driver.turn_facts import Decision
from loopctl.loops.locked_editing import LostStateError
from loopctl.loops.model import Step

_POLL_SECONDS = 0.2
_LONG_WAIT_SECONDS = 6 * 3600


def wait_for_next_turn(run: Run, last: Decision | None, *, is_needless: Callable[[], bool] = lambda: False) -> bool:
    """Return False if the wait was given up because it had become needless.

    It goes by the wall clock, because the time that a laptop sleeps must count.
    """
    backoff = Rest(time.time() + last.delay, last.reason) if last and last.delay and not last.rests_agent else None
    try:
        step = run.active_loop().step()
    except LostStateError:
        return True  # Preparing the turn restores it.
    if run.record.needs_approval(step):
        return True  # The person may be there to answer now, and not later.
    announced = None
    try:
        while rest := _what_holds(run, step, backoff):
            budget.stop_if_used_up(run.record)
            stop_if_taken_over(run)
            if rest != announced:
                stop_if_last_step_is_over(run)
                _announce(run, rest)
                announced = rest
            if is_needless():
                return False
            run.emit(events.StillWaiting(rest.until))
            time.sleep(min(max(rest.until - time.time(), 0), _POLL_SECONDS))
    finally:
        if announced:
            run.emit(events.WaitEnded())
    return True


def _what_holds(run: Run, step: Step, backoff: Rest | None) -> Rest | None:
    """The notes are read each time, since another loop may learn meanwhile that a limit is gone."""
    if backoff and backoff.until > time.time():
        return backoff
    choice = choose(run, step, run.record.progress.step)
    if choice.rest and len(agents_for(run, step)) > 1:
        return choice.rest._replace(reason=f"{choice.agent.title} is the first to be free ({choice.rest.reason})")
    return choice.rest


def _announce(run: Run, rest: Rest) -> None:
    with run.edit_record() as record:
        record.wait_until(rest.until, rest.reason)
    run.checkpoint("waiting")
    publish_soon(run)
    run.emit(events.WaitBegan(rest.until, rest.reason))
    # An agent's own interface shows the error and not the wait, so its user is told of every one.
    if run.record.conversation_drives or rest.until - time.time() > _LONG_WAIT_SECONDS:
        notify_of_wait(run, rest.until, rest.reason)
