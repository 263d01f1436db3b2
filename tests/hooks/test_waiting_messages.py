"""Messages to a loop that is bound to a conversation, whose hooks are fired here by hand."""

import json

import pytest

from tests.driver.modes.test_in_conversation import DONE, Bound
from tests.support.hooks import count_python_starts, failures, fire
from tests.support.uncommitted_work import cli, cli_json


@pytest.fixture
def bound(box):
    cli(box, "start", "Do", "--name=x", "--no-launch")
    return Bound(box)


def after_tool(box, **fields):
    payload = {"session_id": "mine", "cwd": str(box.repo), "tool_name": "Read", **fields}
    reply = fire(box, "tool", payload=json.dumps(payload)).stdout
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"] if reply else ""


def test_only_the_loops_own_agent_gets_it_and_only_once(box, bound):
    assert after_tool(box) == ""  # This begins the throttle.
    assert cli_json(box, "tell", "x", "Use SQLite")["arrives"] == "this turn"
    assert after_tool(box, agent_id="a1") == ""
    assert after_tool(box).endswith("> Use SQLite")
    assert after_tool(box) == ""
    assert failures(box) == ""
    assert "reason" not in bound.stop(DONE)


def test_another_conversation_in_the_same_checkout_does_not_take_it(box, bound):
    cli(box, "tell", "x", "Use SQLite")
    assert after_tool(box, session_id="other", tool_name="Bash") == ""
    assert "Use SQLite" in after_tool(box)


def test_the_throttle_works_again_once_it_is_delivered(box, bound):
    cli(box, "tell", "x", "Use SQLite")
    starts = count_python_starts(box)
    for _ in range(4):
        after_tool(box)
    assert starts() == 2


def test_without_a_tool_call_the_stop_hook_brings_it(box, bound):
    assert cli_json(box, "tell", "x", "Use SQLite")["arrives"] == "at resume"  # No hook has fired there yet.
    assert "> Use SQLite" in bound.stop(DONE)["reason"]
    assert after_tool(box) == ""


def test_a_conversation_that_got_a_message_hears_that_it_is_withdrawn(box, bound):
    cli(box, "tell", "x", "Use SQLite")
    after_tool(box)
    assert "has got 1 already" in cli(box, "tell", "x", "--forget").stdout
    prompt = bound.stop("Not yet")["reason"]
    assert ("has withdrawn" in prompt, "SQLite" in prompt) == (True, False)
