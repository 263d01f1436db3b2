"""Every reader, on input that no well-behaved agent gives."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopctl.agents.custom import CustomAgent
from loopctl.agents.registry import all_agents

EVERY_AGENT = {agent.name: agent for agent in (*all_agents(), CustomAgent("program"))}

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
{"type": "loopctl.conversation", "sessionId": %}
{"type": "user.message", "agentId": null}
{"type": "assistant.message", "data": {"content": %, "chunkIndex": %}}
{"type": "tool.execution_start", "data": {"toolCallId": %, "toolName": %, "arguments": %}}
{"type": "tool.execution_complete", "data": {"toolCallId": %, "error": {"code": "denied"}, "result": %}}
{"type": "session.error", "data": {"errorType": %, "message": %, "statusCode": %}}
{"type": "loopctl.began", "sessionID": %, "cost": %}
{"type": "text", "part": {"text": %}}
{"type": "step_finish", "part": {"tokens": {"input": %, "cache": %}, "cost": %}}
{"type": "error", "error": {"name": %, "data": {"statusCode": %, "responseBody": %}}}
{"type": "loopctl.limit", "message": %, "resetsAt": %}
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
