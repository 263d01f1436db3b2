import json

import pytest

from tests.support.loops import (
    ScriptedAgent,
    add_phases,
    add_session,
)
from tests.support.tools import LOOPCTL


@pytest.mark.parametrize("add", [add_session, add_phases])
def test_of_twenty_sets_all_survive(box, add):
    path = add(box)
    writers = [box.spawn(LOOPCTL, "set", f"extra.key{number}=value{number}.") for number in range(20)]
    assert [writer.wait() for writer in writers] == [0] * 20
    assert [number for number in range(20) if f"value{number}." not in path.read_text()] == []


def test_a_status_set_during_a_turn_is_obeyed(box):
    path = add_session(box)
    agent = ScriptedAgent(box, {"task:3": "loopctl set status=cancelled note=mine; promise"})
    agent.resume(expect=5)
    assert agent.steps == ["task:3"]
    assert json.loads(path.read_text())["note"] == "mine"


def test_set_types_values_and_refuses_what_would_break_the_file(box):
    path = add_session(box)
    box.loopctl("set", "tasks.2.maxRetries=7", "harnessName=12", "a.b=x=y")
    session = json.loads(before := path.read_text())
    assert (session["tasks"][2]["maxRetries"], session["harnessName"], session["a"]) == (7, "12", {"b": "x=y"})
    for assignment, exit_code in (("tasks=3", 1), ("tasks.9.status=x", 2), ("status", 2), ("currentTaskIndex=x", 1)):
        box.loopctl("set", "note=1", assignment, expect=exit_code)
    box.loopctl("set", "note=1", "--dry-run")
    assert path.read_text() == before
