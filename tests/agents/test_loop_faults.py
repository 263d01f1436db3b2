"""Codex and Gemini CLI as drivers on a bad night."""

import json

import pytest

from tests.agents.test_loop_headless import keep_promises
from tests.support.loops import add_ralph, add_session, configure, status_of
from tests.support.real_agents import api_error, say


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_a_limit_a_server_error_and_a_full_context_cost_no_retry(box, real_agent, name):
    path = add_session(box, tasks=[{"name": "Only", "status": "pending", "maxRetries": 1}])
    configure(box, backoff_seconds=0, limit_wait_seconds=0)
    agent, faults = real_agent(name), [say("Begun"), *map(api_error, ("usage_limit", "server", "context"))]
    agent.script(lambda prompt: faults.pop(0) if faults else keep_promises(prompt))
    log = box.loopctl("resume", timeout=100).stderr
    assert json.loads(path.read_text())["status"] == "completed"
    assert "Not complete: usage limit" in log


def test_each_agent_takes_up_what_another_began(box, real_agent):
    add_ralph(box.repo)
    for name in ("gemini", "codex", "claude"):
        agent = real_agent(name)
        agent.script([say("Working")])
        box.loopctl("resume", "--agent", name, "--max-turns", "1", expect=5)
        assert len(agent.prompts) == 1
    assert status_of(box)["progress"] == "iteration 6/10"
