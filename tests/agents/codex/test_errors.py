"""OpenAI's errors, served to the real Codex, and read from its events and from its transcript."""

import time

from loopctl.agents.codex.errors import failed_turn
from loopctl.agents.codex.transcript import find_transcript
from loopctl.agents.failure import Failure
from loopctl.agents.json_fields import text
from loopctl.agents.shared.transcripts import last_entries
from tests.agents.driving import only
from tests.support.error_rows import Row, rows, turn_as_exited_and_as_killed
from tests.support.model_servers import TOKENS_PER_REPLY, http_response, say

CREATED = {"type": "response.created", "response": {"id": "resp_1"}}
MINUTE_IN_THREE_DAYS = (int(time.time()) + 3 * 86400) // 60 * 60
TOKENS_A_MINUTE = "for gpt-5 in organization org-1 on tokens per min (TPM): Limit 30000"


def error(status, message, code=None):
    return http_response(status, {"error": {"message": message, "type": "invalid_request_error", "code": code}})


def failed_in_stream(code, message):
    failed = {"type": "response.failed", "response": {"id": "resp_1", "error": {"code": code, "message": message}}}
    return http_response(200, [CREATED, failed])


def plan_error(kind, headers=None, **fields):
    return http_response(429, {"error": {"type": kind, **fields}}, headers)


ERRORS = {
    "dated limit": Row(
        plan_error("usage_limit_reached", plan_type="free", resets_at=MINUTE_IN_THREE_DAYS),
        Failure.USAGE_LIMIT,
        "hit your usage limit",
        MINUTE_IN_THREE_DAYS + 60,
    ),
    "limit without a time": Row(plan_error("usage_limit_reached", plan_type="pro"), Failure.USAGE_LIMIT, "later"),
    "tokens a minute": Row(
        failed_in_stream("rate_limit_exceeded", f"Rate limit reached {TOKENS_A_MINUTE}. Please try again in 41.5s."),
        Failure.USAGE_LIMIT,
        "tokens per min",
        resets_in=41.5,
    ),
    "more than a minute's tokens": Row(
        failed_in_stream("rate_limit_exceeded", f"Request too large {TOKENS_A_MINUTE}, Requested 45000."),
        Failure.CONTEXT,
        "Request too large",
    ),
    "429 whose words it drops": Row(error(429, "Something new"), Failure.BUSY, "429 Too Many Requests"),
    "slow down": Row(error(503, "Slow down", "slow_down"), Failure.BUSY, "Slow down"),
    "at capacity": Row(error(503, "Overloaded", "server_is_overloaded"), Failure.BUSY, "at capacity"),
    "quota": Row(error(429, "You exceeded your current quota.", "insufficient_quota"), Failure.ACCOUNT, "Quota"),
    "spend limit": Row(error(429, "Over the limit", "project_spend_limit_exceeded"), Failure.ACCOUNT, "spend limit"),
    "out of credits": Row(
        plan_error("usage_limit_reached", {"x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted"}),
        Failure.ACCOUNT,
        "out of credits",
    ),
    "not in the plan": Row(plan_error("usage_not_included"), Failure.ACCOUNT, "upgrade to Plus"),
    "workspace deactivated": Row(
        http_response(402, {"detail": {"code": "deactivated_workspace"}}), Failure.ACCOUNT, "deactivated_workspace"
    ),
    "no login": Row(error(401, "Missing bearer or basic authentication in header"), Failure.NO_LOGIN, "Missing bearer"),
    "no such model": Row(
        error(404, "The model `gpt-x` does not exist or you do not have access to it.", "model_not_found"),
        Failure.REFUSED,
        "gpt-x",
    ),
    "model not in the plan": Row(
        http_response(400, {"detail": "The 'gpt-x' model is not supported when using Codex with a ChatGPT account."}),
        Failure.REFUSED,
        "gpt-x",
    ),
    "encrypted content": Row(
        error(400, "The encrypted content gAAA could not be verified.", "invalid_encrypted_content"),
        Failure.BAD_CONVERSATION,
        "could not be verified",
    ),
    "encrypted content, in the stream": Row(
        failed_in_stream("invalid_encrypted_content", "The encrypted content gAAA could not be verified."),
        Failure.BAD_CONVERSATION,
        "could not be verified",
    ),
    "tool call without output": Row(
        error(400, "No tool output found for function call call_1."), Failure.BAD_CONVERSATION, "call_1"
    ),
    "item that wasn't stored": Row(error(404, "Item with id 'rs_1' not found."), Failure.BAD_CONVERSATION, "rs_1"),
    "bad image": Row(
        error(400, "The image data you provided does not represent a valid image."), Failure.BAD_CONVERSATION, "image"
    ),
    "usage policy": Row(
        failed_in_stream("invalid_prompt", "Your prompt was flagged as potentially violating our usage policy."),
        Failure.BAD_CONVERSATION,
        "usage policy",
    ),
    "cyber policy": Row(failed_in_stream("cyber_policy", ""), Failure.BAD_CONVERSATION, "cybersecurity"),
    "bad gateway": Row(error(502, "No upstream"), Failure.SERVER, "No upstream"),
    "server error in the stream": Row(
        failed_in_stream("server_error", "An error occurred while processing your request."), Failure.SERVER, "occurred"
    ),
    "stream cut off": Row(http_response(200, [CREATED]), Failure.SERVER, "stream closed"),
    "unknown": Row(error(400, "An odd connection, with status 500"), Failure.FAILED_TURN, "An odd connection"),
    "unknown, in the stream": Row(failed_in_stream("novel", "Something new"), Failure.FAILED_TURN, "Something new"),
}


@only("codex")
@rows(ERRORS)
def test_errors(bench, row):
    exited, killed = turn_as_exited_and_as_killed(bench, row.reply)
    row.check(exited)
    row.check(killed)
    assert not exited.detail.startswith("{")
    messages = [
        text(entry, "payload", "error", "message") for entry in last_entries(find_transcript(exited.conversation))
    ]
    row.check(failed_turn(next(filter(None, messages))))


@only("codex")
def test_without_its_key_it_is_not_logged_in(bench):
    del bench.box.env["MOCK_API_KEY"]
    Row(None, Failure.NO_LOGIN, "MOCK_API_KEY").check(bench.turn())


@only("codex")
def test_a_kill_after_the_result_leaves_a_success(bench):
    exited, killed = turn_as_exited_and_as_killed(bench, say("Done."))
    assert (killed.failure, killed.reply, killed.tokens) == (None, "Done.", TOKENS_PER_REPLY)
    assert killed == exited
