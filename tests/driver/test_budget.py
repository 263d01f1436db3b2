import time

import pytest

from loopctl.driver.budget import left, limit_reached
from loopctl.loops.record.parts import Grants, Progress
from loopctl.loops.record.transitions import Record


def record_with(limits, spent):
    return Record("key", progress=Progress(spent=spent), grants=Grants(limits=limits))


@pytest.mark.parametrize(
    ("limits", "spent", "further_cost", "reason"),
    [
        ({}, {"turns": 99}, 0, ""),
        ({"turns": 3}, {"turns": 2}, 0, ""),
        ({"turns": 3}, {"turns": 3}, 0, "reached --max-turns 3"),
        ({"cost": 0.5}, {"cost": 0.25}, 0.25, "reached --max-cost 0.5"),
        ({"tokens": 1}, {}, 5, ""),
        ({"duration": 60}, {"since": 0}, 0, "reached --max-duration 60s"),
        ({"duration": 10**9}, {"since": time.time()}, 0, ""),
    ],
)
def test_which_limit_is_reached(limits, spent, further_cost, reason):
    assert limit_reached(record_with(limits, spent), further_cost=further_cost) == reason


def test_what_is_left():
    record = record_with({"cost": 2}, {"cost": 0.5, "turns": 4})
    assert (left(record, "cost"), left(record, "turns")) == (1.5, None)
