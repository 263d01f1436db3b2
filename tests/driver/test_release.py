"""What is left when a driver is signalled or dies."""

import signal

import pytest

from loopctl.system.process_identity import identify
from tests.support.loops import (
    TREE,
    ScriptedAgent,
    add_phases,
    add_session,
    status_of,
    tree_of,
)
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_agents_tree_and_leaves_the_loop_saved(box, number):
    add_session(box)
    agent = ScriptedAgent(box, {"task:3": [TREE, "promise"]})
    driver = agent.resume_until("tree")
    assert status_of(box)["state"] == "running"
    driver.send_signal(number)
    assert driver.wait() == 128 + number
    assert [pid for pid in tree_of(agent) if identify(pid)] == []
    assert "draft.txt" in box.git("rev-list", "--objects", "--glob=refs/loopctl/*")
    assert status_of(box)["state"] == "interrupted"
    assert bool(box.json("resume", "--all", "--dry-run")["loops"]) == (number != signal.SIGINT)
    agent.resume()


def test_after_kill_9_the_next_resume_ends_what_was_left_and_both_logs_are_kept(box):
    add_session(box)
    agent = ScriptedAgent(box, {"task:3": [f"echo first attempt; {TREE}", "echo second attempt; hang again"]})
    driver = agent.resume_until("tree")
    driver.kill()
    driver.wait()
    assert all(map(identify, tree_of(agent)))
    assert (status_of(box)["state"], status_of(box)["why"]) == ("interrupted", "its driver died")
    second = agent.resume_until("again")
    assert [pid for pid in tree_of(agent) if identify(pid)] == []
    follower = box.spawn(LOOPCTL, "logs", "-f")
    wait_for(lambda: "second attempt" in follower.log.read_text())
    second.terminate()
    assert follower.wait() == 0
    assert all(text in follower.log.read_text() for text in ("first attempt", "Attempt 2", "stopped by SIGTERM"))


@pytest.mark.parametrize("command", [["cancel"], ["clean", "dark-mode", "--yes"]])
def test_what_a_dead_driver_left_running_ends_with_the_loop(box, command):
    add_phases(box)
    agent = ScriptedAgent(box, {"*": TREE})
    driver = agent.resume_until("tree")
    driver.kill()
    driver.wait()
    box.loopctl(*command)
    assert [pid for pid in tree_of(agent) if identify(pid)] == []
