from typing import get_args

import pytest

from loopctl.driver import events
from loopctl.driver.ending import Ending
from loopctl.driver.event_text import lines_for
from loopctl.loops.model import Stop


@pytest.mark.parametrize(
    ("event", "lines"),
    [
        (events.TurnBegan("Task 1", 1), ["Task 1"]),
        (events.TurnBegan("Task 1", 3), ["Task 1 (turn 3)"]),
        (events.CommandFailed(("a", "b")), ["  a", "  b"]),
        (events.StillWaiting(1.0), []),
        (events.ToolsCanBeAllowed("a b", "--x"), ["To allow that: loopctl resume 'a b' -- --x"]),
        (events.StateRestored("s.json", ""), ["Restored s.json from the last checkpoint"]),
        (
            events.StateRestored("s.json", "s.json.damaged"),
            ["Restored s.json from the last checkpoint; the file that stood there is now s.json.damaged"],
        ),
        (events.Released(Ending(Stop.DONE)), ["Stopped, done"]),
        (events.Released(Ending(Stop.BLOCKED, "no key")), ["Stopped, blocked: no key"]),
        (events.Released(Ending(Stop.APPROVAL, "Deploy?")), ["Stopped, waiting for you: Deploy?"]),
        (events.Released(Ending(Stop.STALLED, "stalled: 5 turns")), ["Stopped, stalled: 5 turns"]),
    ],
)
def test_the_words_for_an_event(event, lines):
    assert lines_for(event) == lines


def test_every_event_is_in_the_union_that_mypy_checks_the_wording_against():
    classes = {each for each in vars(events).values() if isinstance(each, type) and each.__module__ == events.__name__}
    assert classes == set(get_args(events.Event))
