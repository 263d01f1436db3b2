"""The guards and limits that stop a loop which runs away."""

import pytest

from tests.support.loops import (
    ScriptedAgent,
    add_phases,
    add_ralph,
    configure,
    status_of,
)

BUSY = "echo $$ > busy.txt"


@pytest.mark.parametrize(
    ("snippet", "settings", "arguments", "turns", "why"),
    [
        ("true", {}, [], 5, "stalled: 5 turns changed nothing"),
        (BUSY, {"turns_per_step": 7}, [], 7, '7 turns did not complete "Build, step'),
        (BUSY, {}, ["--max-turns", "2"], 2, "reached --max-turns 2"),
        ("sleep 100", {}, ["--max-duration", "3s"], None, "reached --max-duration 3s"),
        ("sleep 100", {"silence_seconds": 1, "error_retries": 0}, [], None, "silent for 1 s"),
        ("kill -9 $$", {"error_retries": 2, "backoff_seconds": 0.01}, [], 3, "gave up after 3 tries: agent crashed"),
        (f"{BUSY}; kill -9 $$", {"turns_per_step": 4, "backoff_seconds": 0.01}, [], 4, "gave up after 4 tries"),
    ],
)
def test_each_guard_keeps_its_reason_and_can_be_resumed(box, snippet, settings, arguments, turns, why):
    add_phases(box)
    configure(box, **settings)
    agent = ScriptedAgent(box, {"*": snippet})
    agent.resume(*arguments, expect=5)
    assert turns in (None, len(agent.steps))
    assert why in status_of(box)["why"]
    assert box.json("resume", "--all")["loops"] == []
    configure(box)
    agent.script({})
    box.loopctl(*status_of(box)["next"].split()[1:])


def test_a_limit_holds_across_a_crash(box):
    add_ralph(box.repo)
    agent = ScriptedAgent(box, {"*": [BUSY, "hang second", BUSY]})
    driver = agent.resume_until("second", "--max-turns", "3")
    driver.kill()
    driver.wait()
    box.loopctl("resume", "--all", expect=5)
    assert len(agent.steps) == 4


def test_a_reply_that_talks_about_rate_limits_is_only_a_reply(box):
    add_ralph(box.repo)
    agent = ScriptedAgent(
        box, {"*": ["echo 'API Error: 429 rate_limit. Usage limit reached, resets at 5pm'", "promise"]}
    )
    assert "Waiting" not in agent.resume().stderr


def test_a_turn_that_edits_and_reverts_changed_nothing(box):
    configure(box, idle_turns=2)
    agent = ScriptedAgent(box, {"*": "echo x >> README.md; loopctl checkpoint; git checkout README.md"})
    assert "2 turns changed nothing" in box.json("start", "Work", agent.flag, expect=5)["reason"]
