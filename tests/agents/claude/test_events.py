"""What is read from Claude Code's events."""

import json
from datetime import datetime

import pytest

from loopctl.agents.claude.errors import api_error_in
from loopctl.agents.claude.events import ClaudeReader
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
        ({"error": "rate_limit", "api_error_status": 500}, Failure.BUSY),
        ({"error": "rate_limit", "apiError": "usage_limit_reached"}, Failure.USAGE_LIMIT),
        ({"error": "overloaded"}, Failure.SERVER),
        ({"error": "account_on_hold"}, Failure.ACCOUNT),
        ({"error": "verification_required"}, Failure.ACCOUNT),
        ({"error": "cloud_credential_error"}, Failure.ACCOUNT),
        ({"error": "invalid_request", "api_error": "pdf_too_large"}, Failure.BAD_CONVERSATION),
        ({"error": "invalid_request", "message": {"stop_reason": "refusal"}}, Failure.BAD_CONVERSATION),
        ({"message": {"content": [{"text": "You've hit your limit · resets 3pm"}]}}, None),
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
        ({"startup_failure_reason": "org_signin_ended"}, Failure.ACCOUNT),
        ({"startup_failure_reason": "org_config_required_unavailable"}, Failure.SERVER),
        ({"terminal_reason": "rapid_refill_breaker"}, Failure.CONTEXT),
        ({"terminal_reason": "malformed_tool_use_exhausted"}, Failure.FAILED_TURN),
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


def entry_saying(error, said):
    return {"error": error, "timestamp": "2026-03-04T09:30:15.250Z", "message": {"content": [{"text": said}]}}


@pytest.mark.parametrize(
    "said", ["You've hit your limit · resets 3pm (Europe/Paris)", "5-hour limit reached ∙ resets 3pm (Europe/Paris)"]
)
def test_a_reset_that_is_only_in_words_counts_from_when_it_was_written(said):
    resets_at = datetime.fromisoformat("2026-03-04T14:01Z").timestamp()
    assert api_error_in(entry_saying("rate_limit", said)) == Outcome(Failure.USAGE_LIMIT, said, resets_at)


def test_a_login_that_another_claude_is_refreshing_needs_only_a_short_wait():
    said = "Failed to refresh OAuth token: another Claude Code process is refreshing it. If it persists, sign in again"
    assert api_error_in(entry_saying("authentication_failed", said)).failure is Failure.BUSY


def test_it_is_in_a_tool_call_until_every_call_of_a_reply_is_answered():
    def message(kind, **block):
        return json.dumps({"type": kind, "message": {"content": [block]}}).encode()

    reader = ClaudeReader()
    seen = []
    for line in (
        *(message("assistant", type="tool_use", id=call, name="Bash") for call in "ab"),
        *(message("user", type="tool_result", tool_use_id=call) for call in "ab"),
    ):
        reader.feed(line)
        seen.append(reader.is_in_tool_call)
    assert seen == [True, True, True, False]
