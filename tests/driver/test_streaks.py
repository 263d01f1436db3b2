import pytest

from loopctl.agents.base import Turn
from loopctl.agents.failure import Failure
from loopctl.config import Config
from loopctl.driver.streaks import streaks_after
from loopctl.loops.record.parts import Progress

BEFORE = Progress(cut_offs=4, idle_cut_offs=2, failed_turns=1, held_up_since=100)
NOW = 500


@pytest.mark.parametrize(
    ("turn", "changed", "expected"),
    [
        (Turn(), False, (0, 0, 0, 0)),
        (Turn(failure=Failure.FAILED_TURN), False, (0, 0, 0, 0)),
        (Turn(failure=Failure.FAILED_TURN, conversation="c"), False, (0, 0, 2, 0)),
        (Turn(failure=Failure.FAILED_TURN, conversation="c"), True, (0, 0, 1, 0)),
        (Turn(failure=Failure.USAGE_LIMIT), False, (4, 2, 1, 100)),
        (Turn(failure=Failure.USAGE_LIMIT), True, (4, 2, 1, NOW)),
        (Turn(failure=Failure.USAGE_LIMIT, resets_at=NOW + 20), False, (4, 2, 1, 100)),
        (Turn(failure=Failure.USAGE_LIMIT, resets_at=NOW + 9000), False, (4, 2, 1, 0)),
        (Turn(failure=Failure.BUSY), False, (4, 2, 1, 100)),
        (Turn(failure=Failure.SERVER), False, (5, 3, 1, 100)),
        (Turn(failure=Failure.SERVER), True, (5, 1, 1, NOW)),
        (Turn(failure=Failure.BAD_CONVERSATION, conversation="c"), True, (5, 1, 2, 0)),
        (Turn(failure=Failure.CRASH), False, (5, 3, 1, 0)),
    ],
)
def test_a_turn_goes_on_with_a_run_of_failures_or_ends_it(turn, changed, expected):
    assert streaks_after(BEFORE, turn, Config(), changed=changed, now=NOW) == expected
