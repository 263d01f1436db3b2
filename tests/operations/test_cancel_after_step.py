import pytest

from loopctl.loops.locked_editing import editing_record
from loopctl.repository import find_repository
from loopctl.system.process_identity import identify
from tests.driver.modes.test_in_conversation import Bound
from tests.support.loops import SESSION_ID, ScriptedAgent, add_ralph, add_session, only_entry, status_of
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL

HELD = 'touch "$FLAGS/busy"; await go'


def test_the_step_is_completed_over_all_its_turns_and_no_other_begins(box):
    add_session(box)
    agent = ScriptedAgent(box, {"task:3": [HELD, "promise"]})
    driver = agent.resume_until("busy", f"--verify=touch {box.root}/verified")
    assert box.loopctl("cancel", "--after-step", "--dry-run").stdout.startswith(f"Would stop {SESSION_ID} after Task 3")
    assert "stops" not in status_of(box)["why"]
    assert box.json("cancel", "--after-step")["after_step"].startswith("Task 3 of 5")
    assert (status_of(box)["state"], status_of(box)["why"]) == ("running", "it stops after this step")
    agent.signal("go")
    assert driver.wait() == 5
    assert (agent.steps, status_of(box)["state"]) == (["task:3", "task:3"], "cancelled")
    assert (box.root / "verified").exists()
    agent.resume()
    assert agent.steps[2:] == ["task:4", "task:5"]


@pytest.mark.parametrize(("flags", "state", "steps"), [(["--all"], "cancelled", 2), ([], "done", 4)])
def test_it_outlasts_a_crash_and_only_a_typed_resume_drops_it(box, flags, state, steps):
    add_session(box)
    agent = ScriptedAgent(box, {"task:3": ["hang busy", "promise"]})
    driver = agent.resume_until("busy")
    box.loopctl("cancel", "--after-step")
    driver.kill()
    driver.wait()
    assert status_of(box)["why"] == "its driver died; it stops after this step"
    agent.resume(*flags, expect=None)
    assert (status_of(box)["state"], len(agent.steps)) == (state, steps)


def test_after_the_last_step_the_loop_is_done(box):
    add_session(box)
    agent = ScriptedAgent(box, {"task:5": f"{HELD}; promise"})
    driver = agent.resume_until("busy")
    box.loopctl("cancel", "--after-step")
    agent.signal("go")
    assert (driver.wait(), status_of(box)["state"]) == (0, "done")


def test_an_iteration_is_a_step(box):
    add_ralph(box.repo)
    agent = ScriptedAgent(box, {"*": HELD})
    driver = agent.resume_until("busy")
    box.loopctl("cancel", "--after-step")
    agent.signal("go")
    assert driver.wait() == 5
    assert (len(agent.steps), status_of(box)["state"], status_of(box)["progress"]) == (1, "cancelled", "iteration 4/10")


def test_with_no_driver_it_is_a_plain_cancel(box):
    add_session(box, status="running")
    expected = {"id": SESSION_ID, "cancelled": True, "stopped_driver": False, "dry_run": False}
    assert box.json("cancel", "--after-step") == {"version": 1, "ok": True, **expected}
    assert status_of(box)["state"] == "cancelled"


def test_several_loops_are_all_found_before_any_is_cancelled(box):
    for name in ("one", "two", "three"):
        add_session(box, name, status="running")
    box.loopctl("cancel", "one", "absent", expect=1)
    (box.repo / ".claude/task-harness/sessions/three.json").write_text("{")
    box.loopctl("cancel", "one", "three", expect=1)
    assert status_of(box, "one")["state"] == "interrupted"
    result = box.json("cancel", "two", "one", "tw")
    assert [(loop["id"], loop["cancelled"]) for loop in result["loops"]] == [("two", True), ("one", True)]
    assert [status_of(box, name)["state"] for name in ("one", "two")] == ["cancelled", "cancelled"]


def test_a_conversation_is_given_no_further_step(box):
    add_session(box, task_fields={2: {"completionPromise": "THIRD"}})
    agent_process = box.spawn("sleep", "100")
    bound = Bound(box)
    with editing_record(find_repository(str(box.repo)), only_entry(box).record.key) as record:
        record.hand_to_users_conversation("mine", identify(agent_process.pid))
    assert "stops after Task 3" in box.loopctl("cancel", "--after-step").stdout
    assert "THIRD" in bound.stop("Not yet")["reason"]
    answer = bound.stop("<promise>THIRD</promise>")
    assert "reason" not in answer
    assert (status_of(box)["state"], status_of(box)["progress"]) == ("cancelled", "3/5 tasks")


def test_the_ralph_plugin_is_told_through_its_file_and_its_turn_is_not_cut_off(box):
    path = add_ralph(box.repo)
    turn = f"touch {box.root}/launched; until test -e {box.root}/go; do sleep 0.05; done; touch {box.root}/ended"
    write_files(box.bin, {"claude": f"#!/bin/sh\n{turn}\n"})
    (box.bin / "claude").chmod(0o755)
    driver = box.spawn(LOOPCTL, "resume", "--driver", "ralph-loop")
    wait_for((box.root / "launched").exists)
    box.loopctl("cancel", "--after-step")
    assert "active: false" in path.read_text()
    assert "session_id: loopctl" in path.read_text()
    (box.root / "go").touch()
    assert (driver.wait(), status_of(box)["state"], (box.root / "ended").exists()) == (5, "cancelled", True)
