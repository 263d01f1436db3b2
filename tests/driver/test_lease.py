"""One driver for each loop, and one loop for each worktree."""

from tests.support.loops import ScriptedAgent, add_session, status_of
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL


def test_of_twenty_resumes_one_drives(box):
    add_session(box)
    agent = ScriptedAgent(box, {"task:3": "await go; promise"})
    drivers = [box.spawn(LOOPCTL, "resume", agent.flag) for _ in range(20)]
    wait_for(lambda: sum(driver.poll() is not None for driver in drivers) == 19)
    agent.signal("go")
    assert sorted(driver.wait() for driver in drivers) == [0] + [4] * 19
    assert agent.steps == ["task:3", "task:4", "task:5"]


def test_two_loops_never_run_in_one_worktree(box):
    add_session(box, "first")
    add_session(box, "second")
    agent = ScriptedAgent(box, {"*": "hang busy"})
    agent.resume_until("busy", "first")
    agent.resume("second", "--force", expect=4)
    assert status_of(box, "second")["state"] == "cancelled"
