import os
import re
import signal

import pexpect
import psutil
import pytest

from loopctl.system.process_identity import identify, is_alive, pid_of
from tests.support.detached import wait_for_state
from tests.support.loops import ScriptedAgent, add_phases, add_session, on_terminal, only_entry, status_of
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL


def install_program(box, name, script):
    write_files(box.bin, {name: script})
    (box.bin / name).chmod(0o755)


def test_it_returns_to_a_caller_that_captures_output_and_the_loop_goes_on(box, detached):
    agent = ScriptedAgent(box, {"*": "await go; promise"})
    result = detached.run("start", "Do", "--name=a", agent.flag)
    assert (result["ok"], result["outcome"], result["next"]) == (True, None, "loopctl logs a -f")
    assert status_of(box)["why"] == f"driven by loopctl (pid {result['pid']})"
    assert detached.run("resume", "a", expect=4)["error"]["kind"] == "busy"
    agent.signal("go")
    detached.wait_until_all_have_ended()
    assert "Stopped, done" in box.loopctl("logs").stdout.splitlines()[-1]
    assert detached.run("resume", "a", expect=3)["error"]["kind"] == "not_resumable"


def test_its_json_has_every_key_of_a_run_however_soon_the_loop_ends(box, detached):
    agent = ScriptedAgent(box)
    in_foreground = box.json("start", "Do", agent.flag)
    assert detached.run("start", "Do", agent.flag).keys() == in_foreground.keys() | {"detached", "pid"}


def test_it_is_headless_on_a_terminal_and_outlives_it(box, detached):
    add_session(box)
    agent = ScriptedAgent(box, {"*": "await go; promise"})
    terminal = on_terminal(box, "resume", "-d", agent.flag)
    terminal.expect(r"(?s)Task Harness Resumed.*Execution restarted.*in the background \(pid (\d+)\)")
    detached.adopt(int(terminal.match[1]))
    terminal.expect("loopctl logs .* -f")
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert terminal.exitstatus == 0
    agent.signal("go")
    wait_for_state(box, only_entry(box).id, "done")


def test_a_terminal_that_closes_during_the_setup_stops_nothing(box, detached):
    agent = ScriptedAgent(box)
    setup = f"until test -e {box.root}/go; do sleep 0.05; done"
    terminal = on_terminal(box, "start", "Do", "--name=a", "-d", "--setup", setup, agent.flag)
    terminal.expect("Setting up")
    detached.adopt(pid_of(only_entry(box).record.holder.process))
    terminal.close(force=True)
    (box.root / "go").touch()
    wait_for_state(box, "a", "done")


def test_ctrl_c_before_it_has_returned_stops_the_loop_which_never_ran(box, detached):
    terminal = on_terminal(box, "start", "Do", "-d", "--setup", "sleep 100", ScriptedAgent(box).flag)
    terminal.expect("Setting up")
    detached.adopt(pid_of(only_entry(box).record.holder.process))
    terminal.sendintr()
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert terminal.exitstatus == 130
    assert (status_of(box)["state"], status_of(box)["why"]) == ("queued", "stopped with Ctrl-C")
    assert box.json("resume", "--all")["loops"] == []


@pytest.mark.parametrize(
    ("arguments", "exit_code", "said"),
    [
        (["--no-launch"], 2, "--detach and --no-launch can't be used together"),
        (["--agent-cmd=absent"], 1, "`absent` is not on PATH"),
        (["--agent-cmd=true", "--setup=echo no luck; false"], 5, "(?s)no luck.*the setup command failed"),
        (["--agent-cmd=broken"], 1, "broken"),
    ],
)
def test_what_keeps_it_from_starting_is_shown(box, arguments, exit_code, said):
    add_session(box, worktreePath=".claude/worktrees/loop-work", worktreeBranch="loop/work")
    box.git("branch", "loop/work")
    install_program(box, "broken", "#!/no/such/interpreter\n")
    result = box.loopctl("resume", "-d", *arguments, expect=exit_code)
    assert re.search(said, result.stderr)
    assert "background" not in result.stdout


def test_a_gate_is_shown(box, detached):
    add_phases(box, status="specifying", current_phase="specify")
    result = detached.run("resume", ScriptedAgent(box).flag, expect=5)
    assert (result["outcome"], result["next"]) == ("approval", "loopctl resume dark-mode --approve")


def test_a_crash_leaves_its_cause_in_the_log(box, detached):
    agent = ScriptedAgent(box, {"*": "hang busy"})
    os.kill(detached.run("start", "Do", "--name=a", agent.flag)["pid"], signal.SIGABRT)
    detached.wait_until_all_have_ended()
    log = box.loopctl("logs").stdout
    why = status_of(box)["why"]
    box.loopctl("cancel")
    assert ("Fatal Python error: Aborted" in log, why) == (True, "its driver died")


def test_resume_all_shows_who_cannot_start_and_keeps_to_its_jobs(box, detached):
    agent = ScriptedAgent(box, {"*": "await go; promise"})
    box.loopctl("start", "Do", "--name=a", "--no-launch", "--agent-cmd=absent")
    for name in "bc":
        box.loopctl("start", "Do", "--name", name, "--no-launch", agent.flag)
    result = detached.run("resume", "--all", "--jobs=1", expect=1)
    assert [loop["outcome"] for loop in result["loops"]] == ["error", "running", "queued"]
    agent.signal("go")
    detached.wait_until_all_have_ended()
    assert (box.repo / ".git/loopctl/resume-all.log").read_text().count("c: Complete") == 1
    assert status_of(box, "c")["state"] == "done"


def test_a_waiting_loop_keeps_the_machine_awake_until_its_driver_is_gone(box, detached):
    agent = ScriptedAgent(box)
    box.loopctl("start", "Do", "--name=a", "--no-launch", agent.flag)
    said = box.root / "said"
    # This stand-in refuses the lock on sleep, as logind does over ssh.
    inhibit = f'case "$1" in *sleep) exit 1;; esac; echo "$$ $1" > {said}.new; mv {said}.new {said}; shift 3; exec "$@"'
    install_program(box, "systemd-inhibit", f"#!/bin/sh\n{inhibit}\n")
    driver = detached.run("start", "Do", "--name=b", "--after=a", agent.flag)["pid"]
    wait_for(said.exists)
    pid, lock = said.read_text().split()
    keeper = identify(int(pid))
    assert (lock, psutil.Process(int(pid)).ppid()) == ("--what=idle", driver)
    os.kill(driver, signal.SIGKILL)
    wait_for(lambda: not is_alive(keeper))
    assert status_of(box, "b")["state"] == "queued"


def test_the_hidden_flag_is_no_way_to_detach(box):
    assert "--detach?" in box.run(LOOPCTL, "resume", "--detached=99", expect=2).stderr


def test_a_loop_that_stopped_within_the_wait_is_not_said_to_run(box):
    agent = ScriptedAgent(box, {"*": "echo '<blocked>Which port?</blocked>'"})
    # The wait is two seconds, which a busy machine can need for one turn, so several loops get the chance.
    results = (box.json("start", "Do", "-d", agent.flag) for _ in range(10))
    result = next(result for result in results if result["outcome"])
    assert (result["outcome"], result["reason"], result["exit_code"]) == ("blocked", "Which port?", 0)
    assert result["next"] == f"loopctl status {result['id']}"
