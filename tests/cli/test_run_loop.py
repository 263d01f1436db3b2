import signal

import pytest

from loopctl.cli.run_loop import exit_code_after
from loopctl.driver.ending import Ending
from loopctl.driver.run_in_mode import Outcome
from loopctl.loops.model import Stop


@pytest.mark.parametrize(
    ("outcome", "exit_code"),
    [
        (Outcome(Ending(Stop.DONE)), 0),
        (Outcome(Ending(Stop.BLOCKED)), 5),
        (Outcome(None, "a prompt"), 0),
        (Outcome(Ending(Stop.QUEUED), "a prompt"), 0),
        (Outcome(Ending(Stop.PAUSED), caused_by=signal.SIGINT), 130),
        (Outcome(Ending(Stop.APPROVAL), caused_by=signal.SIGHUP), 129),
    ],
)
def test_exit_codes(outcome, exit_code):
    assert exit_code_after(outcome) == exit_code
