"""Google's errors, served to the real Gemini CLI."""

import pytest

from loopctl.agents.failure import Failure
from tests.agents.driving import only
from tests.support.error_rows import Row, rows, turn_as_exited_and_as_killed
from tests.support.model_servers import TOKENS_PER_REPLY, http_response, say, shell

RPC = "type.googleapis.com/google.rpc."


def error(status, message, *details):
    return http_response(status, {"error": {"code": status, "message": message, "details": details}})


def reason(name):
    return {"@type": f"{RPC}ErrorInfo", "reason": name, "domain": "cloudcode-pa.googleapis.com"}


def retry_in(seconds):
    return {"@type": f"{RPC}RetryInfo", "retryDelay": f"{seconds}s"}


def over_quota(period, limit):
    message = (
        "You exceeded your current quota, please check your plan and billing details.\n"
        f"* Quota exceeded for metric: generate_content_free_tier_requests, limit: {limit}\n"
        "Please retry in 44.5s."
    )
    return error(429, message, {"@type": f"{RPC}QuotaFailure", "violations": [{"quotaId": f"RequestsPer{period}"}]})


def no_text(finish_reason):
    candidate = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": finish_reason}
    return http_response(200, [{"candidates": [candidate], "usageMetadata": {"totalTokenCount": 100}}])


ERRORS = {
    "reset": Row(
        error(429, "You have exhausted your capacity. Your quota will reset after 5h2m3s.", reason("QUOTA_EXHAUSTED")),
        Failure.USAGE_LIMIT,
        "exhausted your capacity",
        resets_in=5 * 3600 + 123,
    ),
    "reset that is only in the details": Row(
        error(429, "Something new", reason("RATE_LIMIT_EXCEEDED"), retry_in(7200)),
        Failure.USAGE_LIMIT,
        "Something new",
        resets_in=7200,
    ),
    "daily quota": Row(over_quota("Day", 50), Failure.USAGE_LIMIT, "daily quota", resets_in=44.5),
    "requests a minute": Row(over_quota("Minute", 5), Failure.USAGE_LIMIT, "limit: 5", resets_in=44.5),
    "no quota at all": Row(over_quota("Day", 0), Failure.ACCOUNT, "limit: 0"),
    "spending cap": Row(error(429, "Your project has exceeded its monthly spending cap."), Failure.ACCOUNT, "monthly"),
    "out of credits": Row(
        error(429, "Resource has been exhausted.", reason("INSUFFICIENT_G1_CREDITS_BALANCE")),
        Failure.ACCOUNT,
        "exhausted",
    ),
    "no capacity": Row(
        error(429, "No capacity available for model gemini-2.5-pro", reason("MODEL_CAPACITY_EXHAUSTED"), retry_in(5)),
        Failure.BUSY,
        "No capacity",
    ),
    "unknown 429": Row(error(429, "Something new"), Failure.BUSY, "Something new"),
    "unavailable": Row(error(503, "The service is currently unavailable."), Failure.SERVER, "unavailable"),
    "no permission": Row(error(403, "The caller does not have permission"), Failure.ACCOUNT, "permission"),
    "account to be verified": Row(
        error(403, "Verify your account to continue.", reason("VALIDATION_REQUIRED")), Failure.ACCOUNT, "Verify"
    ),
    "no such model": Row(error(404, "Requested entity was not found."), Failure.REFUSED, "not found"),
    "tool call without a response": Row(
        error(400, "Please ensure that the number of function response parts is equal to the number of call parts."),
        Failure.BAD_CONVERSATION,
        "function response parts",
    ),
    "empty response": Row(no_text("STOP"), Failure.FAILED_TURN, "empty response"),
    "blocked response": Row(no_text("SAFETY"), Failure.FAILED_TURN, "safety settings"),
    "unknown": Row(error(400, "An odd stream connection"), Failure.FAILED_TURN, "An odd stream connection"),
}


@only("gemini")
@rows(ERRORS)
def test_errors(bench, row):
    for turn in turn_as_exited_and_as_killed(bench, row.reply):
        row.check(turn)
        assert "API Error" not in turn.detail and "Please wait" not in turn.detail


@only("gemini")
@pytest.mark.parametrize("has_chosen_a_key", [True, False])
def test_without_credentials_it_is_not_logged_in(bench, has_chosen_a_key):
    del bench.box.env["GEMINI_API_KEY"]
    if not has_chosen_a_key:
        bench.change_settings(bench.agent.user_hook_file(), security={})
        del bench.box.env["GOOGLE_GEMINI_BASE_URL"]
    Row(None, Failure.NO_LOGIN, "GEMINI_API_KEY").check(bench.turn())


@only("gemini")
def test_a_kill_after_the_result_leaves_a_success(bench):
    exited, killed = turn_as_exited_and_as_killed(bench, say("Done."))
    assert (killed.failure, killed.reply, killed.tokens) == (None, "Done.", TOKENS_PER_REPLY)
    assert killed == exited


@only("gemini")
def test_silence_after_a_tool_call_ends_the_turn_well(bench):
    turn = bench.turn(shell("git status"), no_text("STOP"))
    assert (turn.failure, turn.reply) == (None, "")
