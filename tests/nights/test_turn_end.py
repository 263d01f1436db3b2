"""A finished turn is finished, and nothing runs on without the user being told."""

import json
import os
import signal

import psutil
import pytest

from tests.support.hooks import write_script
from tests.support.loops import COMMIT, ScriptedAgent, configure, status_of
from tests.support.nights import LOOP, Interface, first, promise, start_arguments
from tests.support.real_agents import call_tool, say
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL

SERVER = call_tool("Bash", {"command": "echo $$ > server.pid; exec sleep 600", "run_in_background": True})
SUBAGENT = call_tool(
    "Agent", {"description": "Help", "prompt": "SUBTASK", "subagent_type": "general-purpose", "run_in_background": True}
)
ANY_COMMAND = ("--", "--allowedTools", "Bash")


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def pid_in(box, name):
    path = box.repo / f".claude/worktrees/loop-{LOOP}" / name
    return int(wait_for(lambda: path.exists() and path.read_text()))


def serve_and_promise(box):
    return first(SERVER, lambda prompt: pid_in(box, "server.pid") and promise(prompt))


def test_a_server_in_the_background_holds_no_headless_step_and_spares_what_setup_started(box, real_agent):
    real_agent("claude").script(serve_and_promise(box))
    setup = "sleep 600 >/dev/null 2>&1 & echo $! > database.pid"

    result = box.loopctl(*start_arguments(box, "--setup", setup, *ANY_COMMAND))

    database = pid_in(box, "database.pid")
    assert "Ended what the turn left running in the background: echo $$" in result.stderr
    assert not is_running(pid_in(box, "server.pid"))
    assert f"To end them: kill {database}\n" in result.stderr
    os.kill(database, signal.SIGTERM)


def test_a_server_in_the_background_holds_no_step_in_the_interface(box, real_agent):
    real_agent("claude").script(serve_and_promise(box))
    with Interface(box, *start_arguments(box, *ANY_COMMAND)) as terminal:
        terminal.wait_for("has stopped, done")
        server = pid_in(box, "server.pid")
        assert is_running(server)
    assert not is_running(server) or f"{server}  sleep 600" in terminal.text


@pytest.mark.parametrize(("reply", "seconds"), [(say("I wait."), 4), (promise, 600)], ids=["waits", "promises"])
def test_a_command_that_outlasts_its_time_out_is_waited_for_unless_the_reply_promises(box, real_agent, reply, seconds):
    command = f"echo $$ > slow.pid; sleep {seconds}; touch result.txt"
    real_agent("claude").script(first(call_tool("Bash", {"command": command, "timeout": 1500}), reply))

    log = box.loopctl(*start_arguments(box, *ANY_COMMAND, tasks=["One"])).stderr

    assert "Not complete" not in log
    assert (box.repo / f".claude/worktrees/loop-{LOOP}/result.txt").exists() == (reply is not promise)
    assert not is_running(pid_in(box, "slow.pid"))


def with_subagent(subagents_reply):
    main = first(SUBAGENT, then=lambda prompt: promise(prompt) if "REPORT" in prompt else say("I wait."))
    return lambda prompt: main(prompt) if "<promise>" in prompt else subagents_reply


def test_a_subagent_is_waited_for(box, real_agent):
    real_agent("claude").script(with_subagent(say("REPORT", delay=3)))
    assert "Not complete" not in box.loopctl(*start_arguments(box, tasks=["One"])).stderr


def test_an_agent_that_its_subagent_has_woken_may_work_as_long_as_it_needs(box, real_agent):
    configure(box, subagent_seconds=6)
    slow_promise = say("<promise>TASK 1 COMPLETE</promise>", delay=7)
    main = first(SUBAGENT, then=lambda prompt: slow_promise if "REPORT" in prompt else say("I wait."))
    real_agent("claude").script(lambda prompt: main(prompt) if "<promise>" in prompt else say("REPORT", delay=2))
    with Interface(box, *start_arguments(box, "--verify", "sleep 1", tasks=["One"])) as terminal:
        terminal.wait_for("has stopped, done")
    assert "still waited for" not in box.loopctl("logs").stdout


@pytest.mark.parametrize("mode", ["headless", "interface"])
def test_a_subagent_that_never_reports_is_waited_for_only_so_long(box, real_agent, mode):
    configure(box, subagent_seconds=2)
    main = first(SUBAGENT)
    real_agent("claude").script(lambda prompt: main(prompt) if "<promise>" in prompt else say("late", delay=600))
    with Interface(box, *start_arguments(box, *["--headless"] * (mode == "headless"), tasks=["One"])) as terminal:
        assert terminal.exit_code() == 0
    assert "ended what the agent still waited for 2s after its reply" in terminal.text


def test_a_process_that_wont_exit_after_its_result_is_ended(box):
    result = json.dumps({"type": "result", "result": "<promise>TASK 1 COMPLETE</promise>"})
    write_script(box.bin / "claude", f"#!/bin/sh\necho $$ > agent.pid; echo '{result}'; exec sleep 600\n")
    assert "Not complete" not in box.loopctl(*start_arguments(box, tasks=["One"])).stderr
    assert not is_running(pid_in(box, "agent.pid"))


@pytest.mark.parametrize(("ending", "exit_code"), [("promise", 0), ("echo '<blocked>why?</blocked>'", 5)])
def test_what_an_agent_left_running_is_named_at_the_end_and_in_status(box, ending, exit_code):
    agent = ScriptedAgent(box, {"*": f"setsid sleep 600 >/dev/null 2>&1 & echo $! > daemon.pid; {ending}"})

    result = box.loopctl(*start_arguments(box, agent.flag, tasks=["One"]), expect=exit_code)

    daemon = pid_in(box, "daemon.pid")
    for told in (result.stderr, box.loopctl("logs").stdout, box.loopctl("status", LOOP).stdout):
        assert f"{daemon}  sleep 600" in told
    assert status_of(box, LOOP)["still_running"] == [{"pids": [daemon], "command": "sleep 600"}]
    os.kill(daemon, signal.SIGTERM)
    wait_for(lambda: status_of(box, LOOP)["still_running"] == [])


def test_what_a_merges_verify_command_left_running_is_named(box):
    box.loopctl(*start_arguments(box, ScriptedAgent(box, {"*": COMMIT}).flag, tasks=["One"]))
    verify = f"sleep 600 >/dev/null 2>&1 & echo $! > {box.root}/server.pid"

    said = box.loopctl("merge", LOOP, "--yes", "--verify", verify).stderr

    server = int((box.root / "server.pid").read_text())
    os.kill(server, signal.SIGTERM)
    assert f"To end them: kill {server}\n" in said


def test_status_names_the_agent_of_a_driver_that_was_killed(box):
    agent = ScriptedAgent(box, {"*": "hang working"})
    driver = box.spawn(LOOPCTL, *start_arguments(box, agent.flag))
    wait_for((agent.folder / "working").exists)
    driver.kill()
    driver.wait()
    assert f"still running, as pid {agent.turns[0]['pid']}" in " ".join(box.loopctl("status").stdout.split())
    box.loopctl("cancel")
    assert status_of(box, LOOP)["still_running"] == []
