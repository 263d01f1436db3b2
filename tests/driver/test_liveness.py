"""What counts as a live driver."""

import os

import psutil

from loopctl.loops.locked_editing import editing_record
from loopctl.loops.record.holder import OurProcess
from loopctl.repository import find_repository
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


def lookalike(box, cwd):
    """A process with an agent's command line, which is all that tells a plugin's agent from other programs."""
    process = box.spawn("bash", "-c", "exec -a claude sleep 100", cwd=cwd)
    wait_for(lambda: psutil.Process(process.pid).cmdline()[:1] == ["claude"])
    return process


def test_a_reused_pid_is_no_driver_and_gets_no_signal(box):
    add_session(box)
    box.loopctl("resume", "--no-launch")
    stranger = box.spawn("sleep", "100")
    earlier = f"{stranger.pid}@earlier"
    with editing_record(find_repository(str(box.repo)), only_entry(box).record.key) as record:
        record.claim(OurProcess(earlier, "0123", child=earlier), trust_ticks=True)
    ScriptedAgent(box).resume()
    assert stranger.poll() is None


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
