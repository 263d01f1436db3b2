"""Run the user's `notify` command when a loop ends or needs them."""

from loopctl.driver.ending import Ending
from loopctl.driver.events import NotifyFailed
from loopctl.driver.run import Run
from loopctl.driver.user_commands import run_user_command

_NOTIFY_SECONDS = 30


def notify(run: Run, ending: Ending) -> None:
    """A gate is announced when it is reached, and not again when the loop stops there."""
    if not run.config.notify or ending == run.last_notified:
        return
    run.last_notified = ending
    env = {"LOOPCTL_LOOP": run.record.id, "LOOPCTL_OUTCOME": str(ending.why), "LOOPCTL_REASON": ending.reason}
    if failure := run_user_command(run.config.notify, run.repo.root, env, _NOTIFY_SECONDS):
        run.emit(NotifyFailed(str(failure)))
