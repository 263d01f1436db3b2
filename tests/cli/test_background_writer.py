"""A reader that stalls stops nothing but the command's exit."""

import json
import os
import re
import signal
import subprocess

import pytest

from loopctl.cli.background_writer import BackgroundWriter
from tests.support.hooks import checkpointed
from tests.support.loops import ScriptedAgent, add_session, configure, on_terminal, status_of
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL

MORE_THAN_A_PIPE_HOLDS = "seq 20000"
CTRL_S, CTRL_Q = "\x13", "\x11"


def unread(box, *arguments, stderr=subprocess.STDOUT):
    """Start loopctl with pipes that nobody reads yet."""
    options = {"cwd": box.repo, "env": box.env, "stdin": subprocess.DEVNULL, "encoding": "utf-8"}
    process = subprocess.Popen([LOOPCTL, *arguments], stdout=subprocess.PIPE, stderr=stderr, **options)
    box.started.append(process)
    return process


def has_state(box, state):
    return [loop["state"] for loop in box.json("status")["loops"]] == [state]


def test_the_loop_finishes_and_the_output_comes_whole_and_in_order(box):
    agent = ScriptedAgent(box, {"*": f"{MORE_THAN_A_PIPE_HOLDS}; promise"})
    driver = unread(box, "start", "Do", agent.flag, "--json")
    wait_for(lambda: has_state(box, "done"))
    *commentary, result = driver.communicate()[0].splitlines()
    assert [int(line) for line in commentary if line.strip().isdecimal()] == list(range(1, 20001))
    assert (json.loads(result)["outcome"], driver.returncode) == ("done", 0)


def test_checkpoints_go_on_and_a_signal_ends_the_driver(box):
    configure(box, checkpoint_seconds=0.2)
    agent = ScriptedAgent(box, {"*": f"{MORE_THAN_A_PIPE_HOLDS}; echo precious > new; hang said"})
    driver = unread(box, "start", "Do", agent.flag, "--json", stderr=subprocess.PIPE)
    wait_for(lambda: checkpointed(box, "new") == {"precious\n"})
    driver.terminate()
    assert driver.wait(60) == 128 + signal.SIGTERM
    assert json.loads(driver.communicate()[0])["outcome"] == "interrupted"


def test_the_duration_limit_ends_the_turn(box):
    agent = ScriptedAgent(box, {"*": f"{MORE_THAN_A_PIPE_HOLDS}; hang said"})
    driver = unread(box, "start", "Do", agent.flag, "--max-duration=2s")
    wait_for(lambda: has_state(box, "needs you"))
    assert driver.communicate()[0].splitlines()[-1].startswith("Next: ")
    assert driver.returncode == 5


def test_resume_all_finishes_its_loops(box):
    box.loopctl("start", "Do", "--no-launch")
    agent = ScriptedAgent(box, {"*": "seq 40000; promise"})
    driver = unread(box, "resume", "--all", agent.flag)
    wait_for(lambda: has_state(box, "done"))
    assert driver.communicate()[0].endswith("do: done\n")


def test_a_terminal_that_was_stopped_with_ctrl_s(box):
    add_session(box)
    terminal = on_terminal(box, "resume", "--headless", ScriptedAgent(box).flag)
    terminal.send(CTRL_S)
    wait_for(lambda: status_of(box)["state"] == "done")
    terminal.send(CTRL_Q)
    terminal.expect("is done")
    terminal.close()


def test_a_result_that_cannot_be_written_is_an_error(box):
    result = box.run("sh", "-c", '"$0" start Do --no-launch > /dev/full', LOOPCTL, expect=1)
    assert "No space left" in result.stderr


@pytest.mark.parametrize("blocking", [True, False])
def test_only_old_commentary_is_dropped_and_it_is_counted(blocking):
    reading, writing = os.pipe()
    os.set_blocking(writing, blocking)
    writer = BackgroundWriter(writing)
    for number in range(30_000):
        writer.write(f"{number} {'.' * 1000}\n".encode(), is_result=number % 1000 == 0)
    writer.write(b"end\n", is_result=True)
    with open(reading) as pipe:
        lines = list(iter(pipe.readline, "end\n"))
    assert writer.wait_until_written(60)
    os.close(writing)

    numbers = [int(line.split()[0]) for line in lines if line[0].isdecimal()]
    dropped = sum(int(count) for count in re.findall(r"^\[(\d+) lines", "".join(lines), re.MULTILINE))
    assert numbers == sorted(numbers)
    assert {*range(0, 30_000, 1000), 29_999} <= set(numbers)
    assert len(numbers) + dropped == 30_000
    assert len(numbers) < 10_000
