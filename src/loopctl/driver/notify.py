"""Run the user's `notify` command when a loop ends, needs them, or begins a wait that they would want to know of."""

from loopctl.driver.ending import Ending
from loopctl.driver.events import NotifyFailed
from loopctl.driver.run import Run
from loopctl.driver.user_commands import run_user_command
from loopctl.loops.model import Stop
from loopctl.system.printable import moment_text

_NOTIFY_SECONDS = 30


def notify(run: Run, ending: Ending) -> None:
    _run_command(run, str(ending.why), ending.reason)


def notify_of_wait(run: Run, until: float, reason: str) -> None:
    _run_command(run, "waiting", f"until {moment_text(until)}: {reason}")


def notify_of_missing_login(run: Run, reason: str, *, goes_on: bool) -> None:
    _run_command(run, "warning" if goes_on else Stop.INTERRUPTED.value, reason)


def _run_command(run: Run, outcome: str, reason: str) -> None:
    """A gate is announced when it is reached, and not again when the loop stops there."""
    if not run.config.notify or (outcome, reason) == run.last_notified:
        return
    run.last_notified = (outcome, reason)
    env = {"LOOPCTL_LOOP": run.record.id, "LOOPCTL_OUTCOME": outcome, "LOOPCTL_REASON": reason}
    if failure := run_user_command(run.config.notify, run.repo.root, env, _NOTIFY_SECONDS):
        run.emit(NotifyFailed(str(failure)))
