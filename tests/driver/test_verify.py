"""A promise counts only once the verify command passes, and there is no way around it."""

import pytest

from tests.support.loops import (
    ScriptedAgent,
    add_phases,
    add_ralph,
    add_session,
    configure,
    status_of,
)


def test_a_promise_does_not_count_while_verify_fails(box):
    agent = ScriptedAgent(box, {"*": ["promise", "touch fixed; promise"]})
    box.loopctl("start", "Fix it", agent.flag, "--verify", "test -f fixed || { echo 3 tests failed >&2; false; }")
    assert agent.steps == ["task:1", "task:1"]
    assert "exit code 1\n3 tests failed" in agent.turns[1]["prompt"]


def test_verify_is_remembered_and_never_read_from_a_state_file(box):
    add_session(box, verify="touch ran", setup="touch ran", task_fields={2: {"verify": "touch ran"}})
    agent = ScriptedAgent(box)
    agent.resume("--verify", "false", expect=5)
    agent.resume(expect=5)
    assert set(agent.steps) == {"task:3"}
    agent.resume("--verify", "")
    assert not (box.repo / "ran").exists()


def test_a_verify_command_that_hangs_fails(box):
    add_ralph(box.repo, iteration=10)
    configure(box, command_seconds=0.3)
    assert "no result after 0.3 s" in ScriptedAgent(box).resume("--verify", "sleep 100", expect=5).stderr


@pytest.mark.parametrize("edit", ["tasks.2.status=complete", "status=completed", "tasks.2.status=pending"])
def test_editing_the_state_is_no_way_around_verify_or_the_retry_limit(box, edit):
    add_session(box)
    agent = ScriptedAgent(box, {"*": f"loopctl set {edit}"})
    agent.resume("--verify", "false", expect=5)
    assert (agent.steps, status_of(box)["progress"]) == (["task:3"] * 4, "2/5 tasks")


def test_a_builder_that_ticks_itself_off_is_verified(box):
    add_phases(box)
    agent = ScriptedAgent(box, {"build:docs-dev": ["loopctl set agent_status.docs-dev=done", "touch ok; promise"]})
    agent.resume("--verify", "test -f ok")
    assert agent.steps == ["build:ui-dev", "build:docs-dev", "build:docs-dev", "review"]


def test_a_tasks_own_verify_is_shown_and_gives_way_to_the_flag(box):
    (box.root / "plan.yaml").write_text("- {name: Do, verify: npm tset, max_retries: 0}")
    box.loopctl("start", box.root / "plan.yaml", ScriptedAgent(box).flag, expect=5)
    assert "Verify task 1: npm tset" in box.loopctl("status", "plan").stdout
    box.loopctl("resume", "--verify", "true")


def test_verify_outlasts_a_finished_loop_but_not_a_new_one_under_its_name(box):
    add_phases(box)
    agent = ScriptedAgent(box)
    agent.resume("--verify", "true", "--pr")
    box.loopctl("set", "status=building", "current_phase=build", "agent_status.ui-dev=pending")
    assert "Verifying: true" in agent.resume().stderr
    add_phases(box)
    assert "Verifying" not in agent.resume().stderr
    assert "Push nothing" in agent.turns[-2]["prompt"]


@pytest.mark.parametrize("tick", ["tasks.2.status=complete", "status=completed"])
def test_a_tick_in_a_turn_that_is_cut_off_is_no_way_around_verify(box, tick):
    add_session(box)
    agent = ScriptedAgent(box, {"*": [f"loopctl set {tick}; hang ticked", "promise"]})
    driver = agent.resume_until("ticked", "--verify", "false")
    driver.terminate()
    assert driver.wait() == 143
    box.loopctl("resume", "--all", expect=5)
    assert set(agent.steps) == {"task:3"}


@pytest.mark.parametrize(("verify", "code", "then"), [("true", 0, "task:4"), ("false", 5, "task:3")])
def test_resume_all_verifies_a_tick_that_a_killed_driver_never_saw(box, verify, code, then):
    add_session(box)
    agent = ScriptedAgent(box, {"task:3": ["loopctl set tasks.2.status=complete; hang ticked", "promise"]})
    driver = agent.resume_until("ticked", "--verify", verify)
    driver.kill()
    driver.wait()
    box.loopctl("resume", "--all", expect=code)
    assert agent.steps[:2] == ["task:3", then]
