"""Copilot CLI's errors. The real program passes on a provider's; GitHub's own need an account, so they are events."""

import json
import time
from datetime import UTC, datetime

import pytest

from loopctl.agents.failure import Failure
from loopctl.agents.registry import agent_named
from tests.agents.driving import only
from tests.support.error_rows import Row, rows
from tests.support.model_servers import http_response, say

LATER = {"retry-after": 3600}


def error(status, code, message, headers=None):
    return http_response(status, {"error": {"code": code, "message": message}}, headers)


FROM_A_PROVIDER = {
    "no money": Row(error(429, "insufficient_quota", "Add funds.", LATER), Failure.ACCOUNT, "Add funds"),
    "busy": Row(error(429, "busy", "Slow down.", LATER), Failure.BUSY, "Slow down"),
    "no model": Row(error(404, "model_not_found", "None."), Failure.REFUSED, "mock-model"),
    "history": Row(
        error(400, "invalid_request_body", "`tool_use` ids were found without `tool_result` blocks"),
        Failure.BAD_CONVERSATION,
        "tool_use",
    ),
    "empty": Row(say(""), Failure.FAILED_TURN, "No response"),
}


@only("copilot")
@rows(FROM_A_PROVIDER)
def test_a_providers_error(bench, row):
    row.check(bench.turn(row.reply))


def turn_ending_in(kind, message, code=""):
    reader = agent_named("copilot").reader()
    data = {"errorType": kind, "errorCode": code, "message": message}
    for event in ({"type": "user.message"}, {"type": "session.error", "data": data}, {"type": "assistant.idle"}):
        reader.feed(json.dumps(event).encode())
    return reader.finish(-9, "")


@pytest.mark.parametrize(
    ("code", "message", "seconds"),
    [
        (
            "rate_limited",
            "You've hit your rate limit. Please wait for your limit to reset in 3 hours 49 minutes or",
            13740,
        ),
        ("user_model_rate_limited", "Please switch models or wait for your limit to reset in under a minute.", 60),
        ("", "Sorry, you've hit a rate limit. Please try again in 51 hours.", 51 * 3600),
    ],
)
def test_a_rate_limit_gives_its_delay(code, message, seconds):
    turn = turn_ending_in("rate_limit", message, code)
    assert (turn.failure, turn.resets_at) == (Failure.USAGE_LIMIT, pytest.approx(time.time() + seconds, abs=30))


def test_the_weekly_limit_gives_its_date():
    message = "You've reached your weekly rate limit. Please wait for your limit to reset on April 20, 2099 at 2:00 AM."
    turn = turn_ending_in("rate_limit", message, "user_weekly_rate_limited")
    assert (turn.failure, turn.resets_at) == (Failure.USAGE_LIMIT, datetime(2099, 4, 20, 2, 1).timestamp())


def test_the_months_credits_come_back_on_the_first():
    turn = turn_ending_in("quota", "You've run out of your included AI credits for the month.", "quota_exceeded")
    assert turn.failure is Failure.USAGE_LIMIT
    assert f"{datetime.fromtimestamp(turn.resets_at, UTC):%d %H:%M}" == "01 00:00"
    assert 0 < turn.resets_at - time.time() <= 31 * 86400


@pytest.mark.parametrize(
    ("kind", "code", "message", "failure"),
    [
        ("rate_limit", "integration_rate_limited", "You've hit your rate limit.", Failure.BUSY),
        ("quota", "session_quota_exceeded", "Start a new session to continue.", Failure.ACCOUNT),
        ("quota", "billing_not_configured", "Configure which license to use", Failure.ACCOUNT),
        ("authorization", "", "You are not licensed to use Copilot.", Failure.ACCOUNT),
        ("context_limit", "", "Too much.", Failure.CONTEXT),
        ("query", "model_not_supported", "The requested model is not supported.", Failure.REFUSED),
        ("query", "", "Could not connect to local model provider at http://127.0.0.1:1/v1.", Failure.SERVER),
        ("query", "", "Something new.", Failure.FAILED_TURN),
    ],
)
def test_githubs_other_errors(kind, code, message, failure):
    turn = turn_ending_in(kind, message, code)
    assert (turn.failure, turn.detail, turn.resets_at) == (failure, message, None)


def test_without_credentials_it_is_not_logged_in_and_has_no_conversation():
    reader = agent_named("copilot").reader()
    reader.feed(b'{"type": "loopctl.conversation", "sessionId": "chosen"}')
    turn = reader.finish(1, "Error: No authentication information found.\n")
    assert (turn.failure, turn.conversation) == (Failure.NO_LOGIN, "")
