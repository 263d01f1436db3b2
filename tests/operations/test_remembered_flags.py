import pytest

from loopctl.agents.custom import CustomAgent
from loopctl.agents.registry import agent_named
from loopctl.driver.options import Options
from loopctl.loops.record.parts import Grants
from loopctl.operations.remembered_flags import grants_after

BEFORE = Grants("codex", "", ("-x",), "make test", {"task:1": "own"}, "make", search_path="old")


@pytest.mark.parametrize(
    ("options", "agent", "changes"),
    [
        ({}, "codex", {}),
        ({"unattended": True}, "codex", {"search_path": "old"}),
        ({"may_push": True}, "codex", {"may_push": True}),
        ({"verify": ""}, "codex", {"verify": "", "step_verify": {}}),
        ({"verify": "new", "starting": True}, "codex", {"verify": "new"}),
        ({"setup": ""}, "codex", {"setup": ""}),
        ({"arguments": []}, "codex", {"agent_arguments": ()}),
        ({"agent": "gemini"}, "gemini", {"agent": "gemini", "agent_arguments": ()}),
        ({"launch": False}, "gemini", {}),
        ({"here": True}, "gemini", {}),
        ({"launch": False, "arguments": ["-y"]}, "codex", {"agent_arguments": ("-y",)}),
        ({"agent_command": "a 'b c'"}, None, {"agent": "custom", "agent_command": "a 'b c'", "agent_arguments": ()}),
    ],
)
def test_what_is_remembered(options, agent, changes):
    chosen = agent_named(agent) if agent else CustomAgent(options["agent_command"])
    expected = BEFORE._replace(search_path="new")._replace(**changes)
    assert grants_after(BEFORE, Options(**options), chosen, "new") == expected
