"""What is read from Claude Code's events."""

import json

import pytest

from loopctl.agents.claude.errors import api_error_in
from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.registry import agent_named


def test_claudes_last_result_is_the_reply_and_all_count_for_tokens():
    reader = agent_named("claude").reader()
    for reply in ("Started it in the background.", "It has finished."):
        reader.feed(json.dumps({"type": "result", "result": reply, "usage": {"output_tokens": 7}}).encode())
    turn = reader.finish(0, "")
    assert (turn.reply, turn.tokens) == ("It has finished.", 14)


@pytest.mark.parametrize(
    ("message", "failure"),
    [
        ({}, None),
        ({"error": "rate_limit", "api_error_status": 500}, Failure.USAGE_LIMIT),
        ({"error": "rate_limit", "message": {"content": [{"text": "Prompt is too long"}]}}, Failure.CONTEXT),
        ({"error": "other", "apiErrorStatus": 403}, Failure.ACCOUNT),
        ({"error": "other"}, Failure.FAILED_TURN),
        ({"error": "unknown"}, Failure.SERVER),
        ({"error": "unknown", "api_error_status": 400}, Failure.FAILED_TURN),
    ],
)
def test_the_api_error_that_a_message_stands_for(message, failure):
    assert (api_error_in(message) or Outcome()).failure is failure


@pytest.mark.parametrize(
    ("result", "failure"),
    [
        ({"startup_failure_reason": "resume_target_not_found"}, Failure.LOST_CONVERSATION),
        ({"errors": ["No conversation found with that id"]}, Failure.LOST_CONVERSATION),
        ({"startup_failure_reason": "other"}, Failure.REFUSED),
        ({"terminal_reason": "prompt_too_long", "api_error_status": 500}, Failure.CONTEXT),
        ({"terminal_reason": "budget_exhausted"}, Failure.FAILED_TURN),
        ({"api_error_status": 529}, Failure.SERVER),
        ({}, Failure.CRASH),
    ],
)
def test_the_failure_that_a_result_stands_for(result, failure):
    reader = agent_named("claude").reader()
    reader.feed(json.dumps({"type": "result", "is_error": True, **result}).encode())
    assert reader.finish(1, "").failure is failure
