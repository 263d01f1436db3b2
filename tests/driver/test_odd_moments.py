"""Losses, signals and `cancel` outside a turn: in a verify command, a wait, a gate or `resume --all`."""

import json
import shutil
import signal

import pytest

from loopctl.agents.failure import Failure
from loopctl.config import Config
from loopctl.driver.decision import Facts, decide
from loopctl.loops.model import Step
from tests.cli.test_commands import on_terminal
from tests.support.loops import ScriptedAgent, add_phases, add_ralph, add_session, configure, phases_worktree, status_of
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL


def once(box, command):
    return f"test -e {box.root}/once || {{ touch {box.root}/once; {command}; }}"


@pytest.mark.parametrize(("result", "steps"), [("true", [1, 2]), ("false", [1, 1, 2])])
def test_a_worktree_deleted_during_verify_comes_back_and_costs_no_retry(box, result, steps):
    (box.root / "plan.yaml").write_text("max_retries: 0\ntasks: [One, Two]")
    configure(box, backoff_seconds=0)
    agent = ScriptedAgent(box, {"*": 'echo work > "$LOOPCTL_STEP"; promise'})
    box.loopctl("start", box.root / "plan.yaml", agent.flag, "--verify", once(box, f'rm -rf "$PWD"; {result}'))
    assert agent.steps == [f"task:{number}" for number in steps]
    assert (box.repo / ".claude/worktrees/loop-plan/task:1").read_text() == "work\n"


def test_a_verify_command_may_clean_the_state_away(box):
    add_session(box)
    agent = ScriptedAgent(box)
    agent.resume("--verify", "git clean -fdxq")
    assert agent.steps == ["task:3", "task:4", "task:5"]


def test_a_worktree_deleted_at_a_gate_comes_back(box):
    add_phases(box, status="specifying", current_phase="specify")
    terminal = on_terminal(box, "resume", ScriptedAgent(box).flag)
    terminal.expect("Approve the spec.*y/N")
    shutil.rmtree(phases_worktree(box))
    terminal.sendline("y")
    assert "is done" in terminal.read()


def test_a_closed_terminal_leaves_a_gate_waiting_for_the_person(box):
    add_phases(box, status="specifying", current_phase="specify")
    terminal = on_terminal(box, "resume", ScriptedAgent(box).flag)
    terminal.expect("Approve the spec.*y/N")
    terminal.kill(signal.SIGHUP)
    terminal.read()
    assert (terminal.wait(), status_of(box)["state"]) == (129, "needs you")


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


def test_cancel_ends_a_verify_or_setup_command_and_completes_nothing(box):
    agent = ScriptedAgent(box)
    for name in ("verify", "setup"):
        command = f"touch {box.root}/{name}; sleep 100"
        driver = box.spawn(LOOPCTL, "start", "Do", "--name", name, agent.flag, f"--{name}", command)
        wait_for((box.root / name).exists)
        box.loopctl("cancel", name)
        assert (driver.wait(), status_of(box, name)["progress"]) == (5, "0/1 tasks")


def test_cancel_stops_a_driver_that_was_still_repairing(box):
    box.commit({".gitattributes": "README.md filter=slow\n"})
    agent = ScriptedAgent(box, {"*": "hang turn"})
    box.loopctl("start", "Do", "--name", "x", "--no-launch")
    shutil.rmtree(box.repo / ".claude/worktrees/loop-x")
    wait = f"touch {box.root}/repairing; until grep -rq cancelled {box.repo}/.claude/task-harness; do sleep 0.1; done"
    box.git("config", "filter.slow.smudge", f"{once(box, wait)}; cat")
    driver = box.spawn(LOOPCTL, "resume", agent.flag)
    wait_for((box.root / "repairing").exists)
    box.loopctl("cancel")
    assert driver.wait() != -signal.SIGKILL
    assert status_of(box)["state"] == "cancelled"


def test_an_interrupted_resume_all_still_answers_in_json(box):
    agent = ScriptedAgent(box, {"*": "hang busy"})
    for name in "ab":
        box.loopctl("start", "Do", "--name", name, "--no-launch", agent.flag)
    fleet = box.spawn(LOOPCTL, "resume", "--all", "--jobs=1", "--json")
    wait_for((agent.folder / "busy").exists)
    fleet.terminate()
    assert fleet.wait() == json.loads(fleet.log.read_text().splitlines()[-1])["error"]["exit_code"] == 143
    assert [status_of(box, name)["state"] for name in "ab"] == ["interrupted", "queued"]


def test_two_resume_alls_at_once_run_each_loop_once(box):
    agent = ScriptedAgent(box)
    for name in "abc":
        box.loopctl("start", "Do", "--name", name, "--no-launch", agent.flag)
    fleets = [box.spawn(LOOPCTL, "resume", "--all") for _ in range(2)]
    assert [fleet.wait() for fleet in fleets] == [0, 0]
    assert sorted(turn["loop"] for turn in agent.turns) == ["a", "b", "c"]


def test_cron_finds_the_programs_that_the_users_shell_found(box):
    for folder, result in (("project", "true"), ("system", "false")):
        write_files(box.root / folder, {"check": f"#!/bin/sh\n{result}\n"})
        (box.root / folder / "check").chmod(0o755)
    shell = {"PATH": f"{box.root}/project:{box.env['PATH']}"}
    box.loopctl("start", "Do", "--no-launch", "--verify", "check", ScriptedAgent(box).flag, env=shell)
    cron = ("env", "-i", f"HOME={box.home}", f"TMPDIR={box.env['TMPDIR']}", f"PATH={box.root}/system:{box.env['PATH']}")
    box.run(*cron, LOOPCTL, "-C", box.repo, "resume", "--all", cwd=box.home)


def test_a_reader_that_goes_away_does_not_fail_the_loop(box):
    agent = ScriptedAgent(box)
    start = f'"$0" start Do "$1" --setup "until [ -e {box.root}/gone ]; do sleep 0.05; done"'
    box.run("sh", "-c", f"{start} | {{ head -n 4; exec <&-; touch {box.root}/gone; }}", LOOPCTL, agent.flag)
    assert status_of(box)["state"] == "done"


def test_a_reset_time_long_past_makes_no_busy_loop():
    def delay(seconds_to_reset):
        facts = Facts(failure=Failure.USAGE_LIMIT, seconds_to_reset=seconds_to_reset)
        return decide(Step("s", "s", "S", "DONE", "task"), facts, Config()).delay

    assert [delay(100), delay(-1), delay(-3600), delay(None)] == [105, 5, 905, 905]


def hand_to_the_plugin(box):
    """Returns the driver, in the middle of a turn that never ends."""
    write_files(box.bin, {"claude": f"#!/bin/sh\ntouch {box.root}/launched; sleep 100\n"})
    (box.bin / "claude").chmod(0o755)
    driver = box.spawn(LOOPCTL, "resume", "--driver", "ralph-loop")
    wait_for(lambda: (box.root / "launched").exists() or driver.poll() is not None)
    assert driver.poll() is None, driver.log.read_text()
    return driver


def test_the_plugins_file_does_not_outlive_a_killed_driver(box):
    add_session(box)
    driver = hand_to_the_plugin(box)
    driver.kill()
    driver.wait()
    ScriptedAgent(box).resume()
    assert not (box.repo / ".claude/ralph-loop.local.md").exists()
    assert status_of(box)["state"] == "done"


def test_a_reworded_ralph_loop_stays_one_loop_in_the_plugins_hands(box):
    path = add_ralph(box.repo)
    box.loopctl("resume", "--no-launch", "--verify", "true")
    path.write_text(path.read_text().replace("Make the", "Do make the"))
    driver = hand_to_the_plugin(box)
    driver.terminate()
    assert (driver.wait(), status_of(box)["state"]) == (143, "interrupted")
    assert "Verifying: true" in ScriptedAgent(box).resume().stderr
