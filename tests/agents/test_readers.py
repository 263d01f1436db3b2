"""The readers, and the custom agent, on input that no well-behaved agent gives."""

import json
import tracemalloc
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopctl.agents.base import Failure, Launch
from loopctl.agents.custom import CustomAgent
from loopctl.agents.registry import AGENTS
from loopctl.agents.shared.error_text import failure_in, reset_time_in
from loopctl.errors import UsageError

EVERY_AGENT = {**AGENTS, "custom": CustomAgent("program")}
NOW = datetime(2026, 3, 4, 9, 30, 15)

# What each agent's events look like, with a hole for any value.
EVENTS = """
{"type": "system", "subtype": "init", "session_id": %}
{"type": "assistant", "error": %, "message": {"id": %, "usage": {"input_tokens": %}, "content": [%, {"text": %}]}}
{"type": "assistant", "message": {"content": [{"type": "tool_use", "name": %, "input": {"command": %}}]}}
{"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": %}}
{"type": "result", "is_error": %, "result": %, "errors": [%], "total_cost_usd": %, "permission_denials": [%]}
{"type": "thread.started", "thread_id": %}
{"type": "turn.started"}
{"type": "item.completed", "item": {"type": "agent_message", "text": %}}
{"type": "item.completed", "item": {"type": "command_execution", "status": "failed", "command": %}}
{"type": "turn.failed", "error": {"message": %}}
{"type": "turn.completed", "usage": {"input_tokens": %, "cached_input_tokens": %}}
{"type": "init", "session_id": %}
{"type": "message", "role": "assistant", "content": %}
{"type": "tool_use", "tool_id": %, "tool_name": %, "parameters": %}
{"type": "result", "status": %, "error": %, "stats": {"total_tokens": %}}
""".strip().splitlines()
ODD = st.sampled_from([None, True, -1, 10**400, float("nan"), float("inf"), [], [[]], {}, "\ud800", "\x1b[2J\n'"])
LINES = st.binary() | st.builds(
    lambda event, odd: event.replace("%", json.dumps(odd)).encode(), st.sampled_from(EVENTS), ODD | st.text()
)


@pytest.mark.parametrize("name", EVERY_AGENT)
@given(lines=st.lists(LINES, max_size=12), exit_code=st.integers(-70, 255), stderr=st.text())
def test_any_output_gives_a_turn_and_printable_progress(name, lines, exit_code, stderr):
    reader = EVERY_AGENT[name].reader()
    for line in (*lines, b'{"a":' * 5000):
        for shown in reader.feed(line):
            assert 0 < len(shown) <= 200
            assert "\x1b" not in shown and "\n" not in shown
    turn = reader.finish(exit_code, stderr)
    assert turn.tokens >= 0
    assert 0 <= turn.conversation_cost < float("inf")


@pytest.mark.parametrize("name", EVERY_AGENT)
def test_memory_does_not_grow_with_the_output(name):
    reader = EVERY_AGENT[name].reader()
    tracemalloc.start()
    try:
        for number in range(16):
            for event in EVENTS:
                reader.feed(event.replace("%", json.dumps(f"{number}{'x' * 2**19}")).encode())
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 7 * 2**20


def test_claudes_last_result_is_the_reply_and_all_count_for_tokens():
    reader = AGENTS["claude"].reader()
    for reply in ("Started it in the background.", "It has finished."):
        reader.feed(json.dumps({"type": "result", "result": reply, "usage": {"output_tokens": 7}}).encode())
    turn = reader.finish(0, "")
    assert (turn.reply, turn.tokens) == ("It has finished.", 14)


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
        ("try again later", None),
    ],
)
def test_reset_times_in_prose(message, expected):
    assert reset_time_in(message, NOW.timestamp()) == (expected and expected.timestamp())


def test_a_rate_limit_that_mentions_billing_is_no_account_failure():
    assert failure_in("Rate limit reached. Please try again in 20s. Visit /account/billing.") is Failure.USAGE_LIMIT
    assert failure_in("Invalid prompt: it was flagged.") is Failure.FAILED_TURN


@pytest.mark.parametrize(("exit_code", "failure"), [(0, None), (3, Failure.FAILED_TURN), (-9, Failure.CRASH)])
def test_a_custom_agents_exit_decides(exit_code, failure):
    reader = CustomAgent("program").reader()
    for piece in (b"usage limit \xc3", b"\xa9\n", b"\n"):
        reader.feed(piece)
    turn = reader.finish(exit_code, "the cause\n")
    assert (turn.reply, turn.failure) == ("usage limit é\n\n", failure)
    assert ("the cause" in turn.detail) == bool(failure)


def test_a_custom_command_is_split_without_a_shell():
    agent = CustomAgent("'my agent' $HOME \"a;b\" #c")
    assert agent.program == "my agent"
    assert agent.headless(Launch("", "", "", (), arguments=("-x",))).argv == ("my agent", "$HOME", "a;b", "#c", "-x")


@pytest.mark.parametrize("command_line", ["", "  ", "''", "agent 'open", "agent \\"])
def test_a_custom_command_that_cannot_be_split(command_line):
    with pytest.raises(UsageError, match="--agent-cmd"):
        CustomAgent(command_line)


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("npm test -- --watch 2>&1 | tail -5", "'Bash(npm test *)' 'Bash(tail *)'"),
        ("CI=1 pytest -k 'a; b' > out.txt && git add .", "'Bash(pytest *)'"),
        ("python3 - <<'EOF'\nimport os; print(1)\nEOF\nmake", "'Bash(python3 *)' 'Bash(make *)'"),
        ("for f in a b; do ./check.sh $f; done", "'Bash(./check.sh *)'"),
        ("$COMMAND", "Bash"),
    ],
)
def test_how_to_allow_names_each_command_of_a_shell_line(command, allowed):
    assert AGENTS["claude"].how_to_allow((f"Bash({command})",)) == f"--allowedTools {allowed}"
