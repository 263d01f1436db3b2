"""Look at a loop's verify commands before a turn is spent on them. None of them is run."""

import os

from loopctl.driver.ending import Stopped
from loopctl.driver.events import VerifyCannotRunYet
from loopctl.driver.run import Run
from loopctl.driver.unrunnable import foreseen_obstacle, syntax_error
from loopctl.loops.model import Stop
from loopctl.loops.untrusted_values import fold
from loopctl.system.printable import argument


def check_verify_commands(run: Run) -> None:
    """Stop at a line that `sh` can't read. What is only missing gets a warning, since a task may create it."""
    grants = run.record.grants
    for command in grants.all_verify_commands:
        if problem := syntax_error(command):
            hint = f"Give another with `loopctl resume {argument(run.record.id)} --verify CMD`"
            raise Stopped(Stop.ERROR, f"`{fold(command)}` can't be run: {problem}. {hint}")
    folder = os.path.join(run.worktree, run.folder)
    obstacle = foreseen_obstacle(grants.verify, lambda path: os.path.exists(os.path.join(folder, path)), folder)
    if obstacle:
        run.emit_once(VerifyCannotRunYet(grants.verify, str(obstacle)))
