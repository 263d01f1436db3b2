"""Failures and reset times in errors that come as prose."""

import json
from datetime import UTC, datetime

import pytest

from loopctl.agents.failure import Failure
from loopctl.agents.shared.error_text import failure_in, reset_time_in, words_in

NOW = datetime(2026, 3, 4, 9, 30, 15)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("or try again at 3:05 PM.", datetime(2026, 3, 4, 15, 6)),
        ("Try again at Mar 5th, 2026 12:01 AM.", datetime(2026, 3, 5, 0, 2)),
        ("try again in 1 day 2 hours 5 minutes.", datetime(2026, 3, 5, 11, 35, 15)),
        ("Please try again in 6m0s.", datetime(2026, 3, 4, 9, 36, 15)),
        ("Your quota will reset after 1h2m3s.", datetime(2026, 3, 4, 10, 32, 18)),
        ("Please retry in 500ms.", datetime(2026, 3, 4, 9, 30, 15, 500_000)),
        ("try again at Feb 31st, 2026 1:00 AM", None),
        ("try again at 9:00 AM.", datetime(2026, 3, 4, 9, 1)),
        ("Try again in 35 seconds.", datetime(2026, 3, 4, 9, 30, 50)),
        ("resets 3:45pm", datetime(2026, 3, 4, 15, 46)),
        ("resets 2am", datetime(2026, 3, 5, 2, 1)),
        ("resets 9am", datetime(2026, 3, 4, 9, 1)),
        ("resets Mon 12:00am", datetime(2026, 3, 9, 0, 1)),
        ("resets Mar 6 at 12pm", datetime(2026, 3, 6, 12, 1)),
        ("resets Jan 2, 1pm", datetime(2027, 1, 2, 13, 1)),
        ("resets Mar 30, 3pm (Europe/Paris)", datetime(2026, 3, 30, 13, 1, tzinfo=UTC)),
        ("resets Jan 2, 2027, 6:57pm (Asia/Kolkata)", datetime(2027, 1, 2, 13, 28, tzinfo=UTC)),
        ("You will regain access on 2027-01-01 at 00:00 UTC.", datetime(2027, 1, 1, tzinfo=UTC)),
        ("(daily; resets 2026-08-09 07:30 UTC)", datetime(2026, 8, 9, 7, 30, tzinfo=UTC)),
        ("resets 3pm (No/Such_Place)", None),
        ("resets 3pm (Europe)", None),
        ("regain access on 2027-13-01 at 00:00 UTC", None),
        ("try again in 1 month", None),
        ("try again later", None),
    ],
)
def test_reset_times_in_prose(message, expected):
    assert reset_time_in(message, NOW.timestamp()) == (expected and expected.timestamp())


WORDINGS = {
    Failure.USAGE_LIMIT: (
        "Rate limit reached. Please try again in 20s. Visit /account/billing.",
        "You've hit your usage limit for Spark. Switch to another model now, or try again later.",
        "You've hit your monthly spend limit · your weekly limit resets Mon 12:00am",
        "Quota exceeded for quota metric 'Requests' and limit 'Requests per day per user'",
        "You exceeded your current quota, please check your plan and billing details. "
        "See https://ai.google.dev/gemini-api/docs/rate-limits.",
        "Quota exceeded for metric: requests, limit: 0.5",
    ),
    Failure.BUSY: (
        "Quota exceeded for quota metric 'Requests' and limit 'Requests per minute per user'",
        "Policy-restricted capacity is unavailable. Please try again later.",
        "Flex capacity unavailable.",
        "spend limit unavailable",
    ),
    Failure.ACCOUNT: (
        "You exceeded your current quota, please check your plan and billing details.",
        "You hit your spend cap set in your workspace. Increase your spend cap to continue.",
        "Your prepayment credits are depleted.",
        "Your seat type doesn't include usage credits",
        "Your usage allocation has been disabled by your admin",
        "This service is disabled for your org",
        "Your group's usage limit is set to $0",
        "Your access token could not be refreshed. Please log out and sign in again.",
        "Your organization must be verified to stream this model.",
        "Claude Opus is not available with the Claude Pro plan.",
        "User location is not supported for the API use.",
        "Gemini API free tier is not available in your country.",
        "API key expired. Please renew the API key.",
    ),
    Failure.NO_LOGIN: (
        "You didn't provide an API key.",
        "Could not resolve authentication method.",
        "Could not load the default credentials.",
    ),
    Failure.CONTEXT: (
        "Input is too long for requested model.",
        "Context limit reached · /compact or /clear to continue",
        "This model's maximum context length is 8192 tokens.",
        "Request payload size exceeds the limit: 20971520 bytes.",
        "Input exceeds the maximum length of 1048576 characters.",
    ),
    Failure.BAD_CONVERSATION: (
        "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1.",
        "messages.0.content.0: unexpected `tool_use_id` found in `tool_result` blocks: toolu_1.",
        "messages: text content blocks must be non-empty",
        "The request body is not valid JSON: no low surrogate in string",
        "Item 'rs_1' of type 'reasoning' was provided without its required following item.",
        "Function call is missing a thought_signature in functionCall parts.",
        "Please ensure that function call turn comes immediately after a user turn.",
        "Unable to process input image.",
        "Opus can't help with this. Start a new session to continue.",
        "This request was blocked due to a misalignment policy violation.",
    ),
    Failure.REFUSED: (
        "The 'gpt-x' model requires a newer version of Codex.",
        "context_management: Extra inputs are not permitted",
        "`max_tokens` must be greater than `thinking.budget_tokens`",
    ),
    Failure.SERVER: (
        "stream disconnected before completion: websocket closed by server before response.completed",
        "stream disconnected before completion: idle timeout waiting for websocket",
        "stream disconnected before completion: Operation timed out (os error 60)",
        "stream disconnected before completion: Transport error: network error: error decoding response body",
        "request to https://example.invalid failed, reason: getaddrinfo ENOTFOUND",
    ),
    Failure.FAILED_TURN: (
        "Invalid prompt: it was flagged.",
        "Unknown parameter: 'stream_options'.",
        "The tool 'connection' has an invalid schema.",
        "The tool 'billing' needs a parameter named api_key.",
        "The hook said to try again in 5s.",
        "The model returned no final text. If your context window is near capacity, try using /compress.",
        "",
    ),
}


@pytest.mark.parametrize(
    ("message", "failure"), [(message, failure) for failure, messages in WORDINGS.items() for message in messages]
)
def test_what_a_wording_means(message, failure):
    assert failure_in(message) is failure


@pytest.mark.parametrize(
    ("message", "status", "failure"),
    [
        ("Something new.", 429, Failure.BUSY),
        ("Something new. Please retry in 2h.", 429, Failure.USAGE_LIMIT),
        ("Something new. Please retry in 2s.", 503, Failure.SERVER),
        ("You have reached your weekly limit.", 403, Failure.USAGE_LIMIT),
        ("The request timed out while an image was fetched.", 400, Failure.FAILED_TURN),
    ],
)
def test_what_a_wording_means_beside_a_status(message, status, failure):
    assert failure_in(message, status) is failure


def test_the_words_are_taken_out_of_json_within_json():
    inner = json.dumps([{"error": {"code": 400, "message": "Not so."}}])
    assert words_in(json.dumps({"error": {"message": inner}})) == "Not so."
    assert words_in('{"detail": {"code": "odd"}}') == '{"detail": {"code": "odd"}}'
