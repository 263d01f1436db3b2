"""Odd payloads, and the replies that a hook gives. test_hooks_fired.py has the real ones."""

import json

import pytest

from loopctl.agents.hook_protocol import HOOK_EVENTS, HookProtocol
from loopctl.agents.registry import AGENT_NAMES, agent_named, hooks_of
from tests.support.tools import FIXTURES


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("payloads/*.json")), ids=lambda path: path.stem)
def test_samples_are_read_and_no_field_of_the_wrong_type_matters(path):
    agent, event = path.stem.split("-")
    sample = json.loads(path.read_text())
    payload = hooks_of(agent).read_payload(event, sample)
    assert (payload.conversation, payload.cwd) == (sample["session_id"], sample["cwd"])
    holds_reply = event == "stop" and agent != "copilot"
    assert payload.reply == ("First." if holds_reply else "")
    for odd in (None, 7, {"a": []}, "\0", "\ud800"):
        payload = hooks_of(agent).read_payload(event, dict.fromkeys(sample, odd))
        assert (payload.cwd, payload.transcript, payload.busy) == ("", "", False)


@pytest.mark.parametrize(("kind", "busy"), [("subagent", True), ("shell", False)])
def test_only_subagents_in_the_background_mean_busy(kind, busy):
    assert hooks_of("claude").read_payload("stop", {"background_tasks": [{"id": "1", "type": kind}]}).busy is busy


def test_only_carry_on_at_a_stop_continues_a_conversation():
    assert hooks_of("claude").render_reply("stop", context="Position") == ""
    assert hooks_of("claude").render_reply("end", carry_on="Next") == ""


@pytest.mark.parametrize(
    ("event", "answer", "reply"),
    [
        ("stop", {"carry_on": "Next"}, {"decision": "block", "reason": "Next"}),
        ("stop", {"carry_on": "Next", "context": "Here"}, {"decision": "block", "reason": "Here\n\nNext"}),
        (
            "start",
            {"context": "Here"},
            {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "Here"}},
        ),
        ("end", {"message": "Bye"}, {"systemMessage": "Bye"}),
    ],
)
def test_replies(event, answer, reply):
    assert json.loads(HookProtocol().render_reply(event, **answer)) == reply


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_an_agent_names_only_events_that_loopctl_has(name):
    assert agent_named(name).hook_events.keys() <= HOOK_EVENTS.keys()
