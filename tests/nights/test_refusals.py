"""Errors that waiting doesn't mend, and those that loopctl doesn't know."""

from tests.support.loops import status_of
from tests.support.model_servers import http_response
from tests.support.nights import LOOP, configure_with_notify, first, promise, start_arguments
from tests.support.real_agents import api_error, say


def unknown_error(prompt):
    message = f"The moon is in the wrong house (req_{len(prompt)})"
    return http_response(400, {"type": "error", "error": {"type": "invalid_request_error", "message": message}})


def test_an_unknown_error_that_lies_in_the_conversation_is_left_behind(box, real_agent):
    configure_with_notify(box, backoff_seconds=0)
    claude = real_agent("claude")
    is_fresh = lambda prompt: prompt == prompt.latest  # noqa: E731
    claude.script(
        first(say("Poison"), then=lambda prompt: promise(prompt) if is_fresh(prompt) else unknown_error(prompt))
    )
    log = box.loopctl(*start_arguments(box, tasks=["One"])).stderr
    assert log.count("Not complete: turn failed") == 2


def test_the_same_refusal_in_a_fresh_conversation_stops_with_the_services_words(box, real_agent):
    notified = configure_with_notify(box, backoff_seconds=0)
    claude = real_agent("claude")
    claude.script(unknown_error)
    box.loopctl(*start_arguments(box), expect=5)
    assert status_of(box, LOOP)["steps"][0]["turns"] == 3
    assert "The moon is in the wrong house" in status_of(box)["why"]
    assert "The moon is in the wrong house" in notified()[0]


def test_a_limit_with_no_reset_is_waited_for_only_so_long_and_the_runs_limits_stay(box, real_agent):
    notified = configure_with_notify(box, backoff_seconds=0, limit_wait_seconds=0, max_wait_seconds=2)
    claude = real_agent("claude")
    claude.script([api_error("usage_limit")])

    assert box.json(*start_arguments(box, "--max-turns", "1"), expect=5)["outcome"] == "limited"

    assert (status_of(box)["state"], len(notified())) == ("needs you", 1)
    assert box.json("resume", "--all")["loops"] == []
    claude.script(promise)
    assert box.json("resume", expect=5)["reason"] == "reached --max-turns 1"


def test_under_cron_a_missing_login_notifies_once_and_is_tried_again(box, real_agent):
    notified = configure_with_notify(box)
    real_agent("claude").script(promise)
    box.loopctl(*start_arguments(box, "--no-launch", "--max-turns", "3"))

    for _ in range(3):
        assert (
            box.json("resume", "--all", env={"ANTHROPIC_API_KEY": ""}, expect=5)["loops"][0]["outcome"] == "unfinished"
        )

    [notification] = notified()
    assert notification.startswith("interrupted: not logged in")
    assert box.json("resume", "--all")["loops"] == [{"id": LOOP, "outcome": "done"}]


def test_under_cron_a_fallback_stands_in_for_an_agent_with_no_login_and_the_user_is_told(box, real_agent):
    notified = configure_with_notify(box)
    real_agent("claude")
    real_agent("codex").script(promise)
    box.loopctl(*start_arguments(box, "--no-launch", "--fallback", "codex"))
    box.loopctl("resume", "--all", env={"ANTHROPIC_API_KEY": ""})
    assert [line.split(": ")[:2] for line in notified()] == [
        ["warning", "not logged in"],
        ["done", "All 2 tasks completed"],
    ]
