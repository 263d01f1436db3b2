"""Anthropic's errors, served to the real Claude Code, and read from its events and from its transcript."""

import time
from datetime import UTC, datetime

import pytest

from loopctl.agents.claude.errors import api_error_in
from loopctl.agents.failure import Failure
from loopctl.agents.shared.reset_times import reset_time_in
from loopctl.agents.shared.transcripts import last_of_type
from tests.agents.driving import only
from tests.support.error_rows import Row, rows
from tests.support.model_servers import http_response, say

NEW_YEAR = datetime(2027, 1, 1, tzinfo=UTC).timestamp()
IN_TWO_HOURS = int(time.time()) + 2 * 3600
IN_FOUR_DAYS = int(time.time()) + 4 * 86400


def error(status, message, kind="invalid_request_error", headers=None):
    return http_response(status, {"type": "error", "error": {"type": kind, "message": message}}, headers)


def too_many(message):
    return error(429, message, "rate_limit_error")


def plan_limit(window=None, reset=None, no_credits_because=None):
    limit = {"status": "rejected", "representative-claim": window, "reset": reset}
    if no_credits_because:
        limit |= {"overage-status": "rejected", "overage-disabled-reason": no_credits_because}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items() if value}
    return error(429, "This request would exceed your account's rate limit.", "rate_limit_error", headers)


def stopped_for(reason):
    usage = {"input_tokens": 5, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude", "content": [], "usage": usage}
    start = {"type": "message_start", "message": message}
    end = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    return http_response(200, [start, end, {"type": "message_stop"}])


WITH_A_SUBSCRIPTION = {
    "5-hour limit": Row(plan_limit("five_hour", IN_TWO_HOURS), Failure.USAGE_LIMIT, "5-hour limit", IN_TWO_HOURS),
    "weekly limit": Row(plan_limit("seven_day", IN_FOUR_DAYS), Failure.USAGE_LIMIT, "weekly limit", IN_FOUR_DAYS),
    "Opus limit": Row(plan_limit("seven_day_opus", IN_FOUR_DAYS), Failure.USAGE_LIMIT, "Opus limit", IN_FOUR_DAYS),
    "limit without a time": Row(plan_limit("five_hour"), Failure.USAGE_LIMIT, "5-hour limit"),
    "spend limit until the plan resets": Row(
        plan_limit("five_hour", IN_TWO_HOURS, "org_level_disabled_until"),
        Failure.USAGE_LIMIT,
        "spend limit",
        IN_TWO_HOURS,
    ),
    "spend limit": Row(plan_limit(no_credits_because="org_level_disabled_until"), Failure.ACCOUNT, "spend limit"),
    "out of credits": Row(plan_limit(no_credits_because="out_of_credits"), Failure.ACCOUNT, "out of usage credits"),
    "out of extra usage": Row(error(400, "You're out of extra usage."), Failure.ACCOUNT, "out of extra usage"),
    "long context": Row(
        too_many("Extra usage is required for long context requests."), Failure.ACCOUNT, "required for 1M context"
    ),
    "throttled": Row(too_many("Rate limited"), Failure.BUSY, "not your usage limit"),
    "expired login": Row(error(401, "OAuth token has expired.", "authentication_error"), Failure.ACCOUNT, "expired"),
    "no plan": Row(
        error(403, "OAuth authentication is currently not allowed for this organization.", "permission_error"),
        Failure.ACCOUNT,
        "subscription",
    ),
    "new terms": Row(error(400, "We've updated our Consumer Terms and Privacy Policy."), Failure.ACCOUNT, "Terms"),
}
WITH_A_KEY = {
    "dated limit": Row(
        error(
            400, "You have reached your specified API usage limits. You will regain access on 2027-01-01 at 00:00 UTC."
        ),
        Failure.USAGE_LIMIT,
        "specified API usage limits",
        NEW_YEAR,
    ),
    "gateway's spend limit": Row(
        too_many("spend limit reached (daily; resets 2027-01-01 00:00 UTC)"), Failure.USAGE_LIMIT, "daily", NEW_YEAR
    ),
    "tokens a minute": Row(
        too_many("This request would exceed your organization's rate limit of 30,000 input tokens per minute."),
        Failure.BUSY,
        "per minute",
    ),
    "unknown 429": Row(too_many("Something new"), Failure.BUSY, "Something new"),
    "overloaded": Row(error(529, "Overloaded", "overloaded_error"), Failure.SERVER, "529 Overloaded"),
    "not the API's answer": Row(http_response(200, {"portal": "Sign in"}), Failure.SERVER, "malformed response"),
    "credit balance": Row(
        error(400, "Your credit balance is too low to access the Anthropic API."), Failure.ACCOUNT, "balance is too low"
    ),
    "payment": Row(error(402, "Payment required", "billing_error"), Failure.ACCOUNT, "Payment required"),
    "organization disabled": Row(error(400, "This organization has been disabled."), Failure.ACCOUNT, "disabled"),
    "no such model": Row(error(404, "model: claude-x", "not_found_error"), Failure.REFUSED, "selected model"),
    "setting that the model lacks": Row(
        error(400, '"thinking.type.enabled" is not supported for this model.'), Failure.REFUSED, "not supported"
    ),
    "request too large": Row(
        error(413, "Request exceeds the maximum size", "request_too_large"), Failure.CONTEXT, "too large"
    ),
    "context window": Row(stopped_for("model_context_window_exceeded"), Failure.CONTEXT, "context window"),
    "tool call without a result": Row(
        error(400, "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1."),
        Failure.BAD_CONVERSATION,
        "tool use concurrency",
    ),
    "repeated tool id": Row(
        error(400, "messages.1.content.1: `tool_use` ids must be unique"), Failure.BAD_CONVERSATION, "duplicate"
    ),
    "changed thinking": Row(
        error(400, "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."),
        Failure.BAD_CONVERSATION,
        "cannot be modified",
    ),
    "thinking's signature": Row(
        error(400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
        Failure.BAD_CONVERSATION,
        "signature",
    ),
    "image too large": Row(
        error(400, "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum: 6000000 bytes"),
        Failure.BAD_CONVERSATION,
        "Image was too large",
    ),
    "bad PDF": Row(error(400, "The PDF specified was not valid."), Failure.BAD_CONVERSATION, "PDF"),
    "policy refusal": Row(stopped_for("refusal"), Failure.BAD_CONVERSATION, "flagged"),
    "image that it removes": Row(error(400, "Could not process image"), Failure.FAILED_TURN, "was removed"),
    "reply too long": Row(stopped_for("max_tokens"), Failure.FAILED_TURN, "output token maximum"),
    "unknown": Row(error(400, "An odd stream connection"), Failure.FAILED_TURN, "An odd stream connection"),
}


def subscribe(bench):
    bench.box.env["CLAUDE_CODE_OAUTH_TOKEN"] = bench.box.env.pop("ANTHROPIC_API_KEY")


def check_events_and_transcript(bench, row):
    turn = bench.turn(row.reply)
    row.check(turn)
    [transcript] = bench.box.home.rglob(f"{turn.conversation}.jsonl")
    row.check(api_error_in(last_of_type(str(transcript), "assistant")))


@only("claude")
@rows(WITH_A_SUBSCRIPTION)
def test_errors_with_a_subscription(bench, row):
    subscribe(bench)
    check_events_and_transcript(bench, row)


@only("claude")
@rows(WITH_A_KEY)
def test_errors_with_a_key(bench, row):
    check_events_and_transcript(bench, row)


@only("claude")
def test_without_credentials_it_is_not_logged_in(bench):
    del bench.box.env["ANTHROPIC_API_KEY"]
    check_events_and_transcript(bench, Row(say("Never asked."), Failure.NO_LOGIN, "Not logged in"))


@only("claude")
@pytest.mark.parametrize("resets_at", [IN_TWO_HOURS, IN_FOUR_DAYS], ids=["in two hours", "in four days"])
def test_the_reset_that_it_words_in_another_time_zone_is_read_to_the_minute(bench, resets_at):
    subscribe(bench)
    turn = bench.turn(plan_limit("seven_day", resets_at), env={"TZ": "Pacific/Auckland"})
    assert "(Pacific/Auckland)" in turn.detail
    assert 0 < reset_time_in(turn.detail, time.time()) - resets_at <= 60
