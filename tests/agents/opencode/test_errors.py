"""OpenCode's errors: from the real program where it has a part in them, and otherwise as the events that it prints."""

import json
import time

import pytest

from loopctl.agents.failure import Failure
from loopctl.agents.registry import agent_named
from tests.agents.driving import only
from tests.support.error_rows import Row, rows
from tests.support.real_agents import api_error, say, shell


def failed(status, message, body=None):
    data = {"statusCode": status, "message": message, "responseBody": json.dumps(body)}
    return {"name": "APIError", "data": data}


ERRORS = {
    "free tier": Row(failed(429, "Slow down", {"error": {"type": "FreeUsageLimitError"}}), Failure.USAGE_LIMIT, "Slow"),
    "chatgpt plan": Row(
        failed(429, "Too much", {"error": {"type": "usage_limit_reached", "resets_in_seconds": 7200}}),
        Failure.USAGE_LIMIT,
        "Too much",
        resets_in=7200,
    ),
    "no money": Row(failed(429, "Add funds", {"error": {"code": "insufficient_quota"}}), Failure.ACCOUNT, "Add funds"),
    "zen balance": Row(failed(401, "Insufficient balance."), Failure.ACCOUNT, "balance"),
    "busy": Row(failed(429, "Slow down"), Failure.BUSY, "Slow down"),
    "no answer": Row(failed(None, "Cannot connect to API: Unable to connect."), Failure.SERVER, "connect"),
    "history": Row(failed(400, "`tool_use` ids were found without results"), Failure.BAD_CONVERSATION, "tool_use"),
    "no key": Row({"name": "ProviderAuthError", "data": {"message": "API key is missing"}}, Failure.NO_LOGIN, "key"),
    "unknown": Row({"name": "UnknownError"}, Failure.FAILED_TURN, "UnknownError"),
}


@rows(ERRORS)
@pytest.mark.parametrize("exit_code", [1, -9])
def test_an_error_is_read_the_same_after_an_exit_or_a_kill(row, exit_code):
    reader = agent_named("opencode").reader()
    for event in ({"type": "loopctl.began"}, {"type": "loopctl.idle"}, {"type": "error", "error": row.reply}):
        reader.feed(json.dumps(event).encode())
    row.check(reader.finish(exit_code, ""))


@only("opencode")
@pytest.mark.parametrize(("model", "failure"), [("mock/other", Failure.REFUSED), ("other/model", Failure.NO_LOGIN)])
def test_a_model_that_it_lacks(bench, model, failure):
    turn = bench.turn(arguments=("--model", model))
    assert (turn.failure, "other" in turn.detail) == (failure, True)


@only("opencode")
def test_a_long_wait_is_left_to_loopctl_and_the_conversation_goes_on_after_it(bench):
    first = bench.turn(shell("git status"), api_error("usage_limit", resets_at=time.time() + 3600))
    assert (first.failure, first.resets_at) == (Failure.USAGE_LIMIT, pytest.approx(time.time() + 3600, abs=120))
    assert len(bench.real.prompts) == 2
    assert bench.turn(say("Back."), conversation=first.conversation).reply == "Back."


@only("opencode")
def test_compaction_that_helps_is_no_failure_and_its_summary_is_no_reply(bench):
    overflow = api_error("context")
    turn = bench.turn(shell("git status"), overflow, shell("git log"), overflow, say("Done."))
    assert (turn.failure, turn.reply) == (None, "Done.")
    assert bench.shown.count("Compacted the conversation") == 2


@only("opencode")
def test_an_empty_response_is_a_failed_turn(bench):
    assert bench.turn(say("")).failure is Failure.FAILED_TURN
