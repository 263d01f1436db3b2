"""Locks, signals, and what is left when a driver dies."""

import json
import os
import signal
import sys

import psutil
import pytest

from loopctl.loops.editing import editing_record
from loopctl.loops.record.holder import OurProcess
from loopctl.repository import find_repository
from loopctl.system.process_identity import identify
from tests.support.loops import (
    ScriptedAgent,
    add_phases,
    add_ralph,
    add_session,
    only_entry,
    phases_worktree,
    status_of,
)
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL

# One child leaves the session and its parent, and one drops its environment.
TREE = f"""
echo draft > draft.txt
('{sys.executable}' -c 'import os, time; os.setsid(); time.sleep(100)' & echo $! > "$FLAGS/daemon")
env -i sleep 100 & echo $! > "$FLAGS/bare"
hang tree
"""


def tree_of(agent):
    return [agent.turns[0]["pid"], *(int((agent.folder / name).read_text()) for name in ("daemon", "bare"))]


def test_of_twenty_resumes_one_drives(box):
    add_session(box)
    agent = ScriptedAgent(box, {"task:3": "await go; promise"})
    drivers = [box.spawn(LOOPCTL, "resume", agent.flag) for _ in range(20)]
    wait_for(lambda: sum(driver.poll() is not None for driver in drivers) == 19)
    agent.signal("go")
    assert sorted(driver.wait() for driver in drivers) == [0] + [4] * 19
    assert agent.steps == ["task:3", "task:4", "task:5"]


@pytest.mark.parametrize("add", [add_session, add_phases])
def test_of_twenty_sets_all_survive(box, add):
    path = add(box)
    writers = [box.spawn(LOOPCTL, "set", f"extra.key{number}=value{number}.") for number in range(20)]
    assert [writer.wait() for writer in writers] == [0] * 20
    assert [number for number in range(20) if f"value{number}." not in path.read_text()] == []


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


def test_a_reused_pid_is_no_driver_and_gets_no_signal(box):
    add_session(box)
    box.loopctl("resume", "--no-launch")
    stranger = box.spawn("sleep", "100")
    earlier = f"{stranger.pid}@earlier"
    with editing_record(find_repository(str(box.repo)), only_entry(box).record.key) as record:
        record.claim(OurProcess(earlier, "0123", child=earlier), trust_ticks=True)
    ScriptedAgent(box).resume()
    assert stranger.poll() is None


@pytest.mark.parametrize(("add", "word"), [(add_session, '"cancelled"'), (add_phases, "status: cancelled")])
def test_cancel_stops_a_live_driver(box, add, word):
    path = add(box)
    agent = ScriptedAgent(box, {"*": TREE})
    driver = agent.resume_until("tree")
    assert "stopped its driver" in box.loopctl("cancel").stdout
    assert driver.wait() == 5
    assert [pid for pid in tree_of(agent) if identify(pid)] == []
    assert word in path.read_text()
    assert status_of(box)["state"] == "cancelled"


def test_a_status_set_during_a_turn_is_obeyed(box):
    path = add_session(box)
    agent = ScriptedAgent(box, {"task:3": "loopctl set status=cancelled note=mine; promise"})
    agent.resume(expect=5)
    assert agent.steps == ["task:3"]
    assert json.loads(path.read_text())["note"] == "mine"


def test_two_loops_never_run_in_one_worktree(box):
    add_session(box, "first")
    add_session(box, "second")
    agent = ScriptedAgent(box, {"*": "hang busy"})
    agent.resume_until("busy", "first")
    agent.resume("second", "--force", expect=4)
    assert status_of(box, "second")["state"] == "cancelled"


def lookalike(box, cwd):
    """A process with an agent's command line, which is all that tells a plugin's agent from other programs."""
    process = box.spawn("bash", "-c", "exec -a claude sleep 100", cwd=cwd)
    wait_for(lambda: psutil.Process(process.pid).cmdline()[:1] == ["claude"])
    return process


def test_an_agent_at_work_in_the_directory_is_a_driver_unless_forced(box):
    add_ralph(box.repo)
    other = lookalike(box, box.repo / "src")
    agent = ScriptedAgent(box)
    assert f"pid {other.pid}" in agent.resume(expect=4).stderr
    assert status_of(box)["state"] == "running"
    agent.resume("--force")
    assert other.poll() is None


def test_an_agent_in_the_main_checkout_counts_only_if_it_may_have_written_the_state(box):
    path = add_phases(box)
    began = psutil.Process(lookalike(box, box.repo).pid).create_time()
    os.utime(path, (began + 5, began + 5))
    box.loopctl("resume", "--no-launch", expect=4)
    os.utime(path, (began - 5, began - 5))
    box.loopctl("resume", "--no-launch")
    box.loopctl("resume", "--no-launch")
    lookalike(box, phases_worktree(box))
    box.loopctl("resume", "--no-launch", expect=4)


def test_a_dead_driver_does_not_hide_a_plugin_that_took_over(box):
    path = add_phases(box)
    driver = ScriptedAgent(box, {"*": 'touch "$FLAGS/busy"; await go'}).resume_until("busy")
    driver.kill()
    driver.wait()
    later = psutil.Process(lookalike(box, box.repo).pid).create_time() + 5
    os.utime(path, (later, later))
    assert (status_of(box)["state"], box.json("resume", "--all")["loops"]) == ("running", [])
    box.loopctl("cancel")


def test_a_conversation_whose_process_is_unknown_is_not_taken_for_dead(box):
    add_session(box)
    result = box.loopctl("resume", "--here", env={"CLAUDE_CODE_SESSION_ID": "abc"})
    assert "install-hooks" in result.stderr
    assert "AUTH ROUTES DONE" in result.stdout
    assert box.json("resume", "--all")["loops"] == []


@pytest.mark.parametrize("command", [["cancel"], ["clean", "dark-mode", "--yes"]])
def test_what_a_dead_driver_left_running_ends_with_the_loop(box, command):
    add_phases(box)
    agent = ScriptedAgent(box, {"*": TREE})
    driver = agent.resume_until("tree")
    driver.kill()
    driver.wait()
    box.loopctl(*command)
    assert [pid for pid in tree_of(agent) if identify(pid)] == []
