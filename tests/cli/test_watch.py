"""`status --watch` in a real pseudo-terminal, and in a pipe."""

import signal
import subprocess
import sys
import termios
import time

import pytest

from loopctl.loops.locked_editing import editing_record
from loopctl.repository import find_repository
from tests.support.loops import ScriptedAgent, add_session, only_entry
from tests.support.sandbox import wait_for
from tests.support.terminal import Terminal
from tests.support.tools import LOOPCTL

TAKEN_OVER, GIVEN_BACK = b"\x1b[?1049h", b"\x1b[?1049l\x1b[?25h\x1b[?7h"
HOSTILE = "[bold]x[/nope] :smile: \x1b[2J\x1b]0;owned\x07"
HOSTILE_AS_SHOWN = r"[bold]x[/nope] :smile: \x1b[2J\x1b]0;owned\x07"


def watching(box, *arguments, env=None, **size):
    return Terminal([LOOPCTL, "status", "--watch", *arguments], cwd=box.repo, env=box.env | (env or {}), **size)


def start(box, script):
    agent = ScriptedAgent(box, script)
    (box.root / "plan.md").write_text("- [ ] Parse\n- [ ] Print\n")
    return agent, box.spawn(LOOPCTL, "start", box.root / "plan.md", "--name", "tool", agent.flag)


def modes_of(terminal):
    return termios.tcgetattr(terminal.process.child_fd)[3] & (termios.ECHO | termios.ICANON)


def test_a_loops_life_from_its_start_to_its_removal(box):
    with watching(box, columns=160) as terminal:
        terminal.wait_for("No loop yet")
        script = {"task:1": "echo Reading; await one; echo Writing; await two; promise", "task:2": "await end; promise"}
        agent, driver = start(box, script)
        terminal.wait_for(r"^tool +running +(\d+m)?\d+s +- +Task 1 of 2: Parse +\d\d:\d\d:\d\d Reading$")
        agent.signal("one")
        terminal.wait_for(r"\d Writing$")
        agent.signal("two")
        terminal.wait_for("Task 2 of 2: Print")
        agent.signal("end")
        terminal.wait_for(r"^tool +done .* loopctl \w+ tool$")
        driver.wait()
        box.loopctl("clean", "tool", "--yes")
        terminal.wait_for("No loop yet")
        terminal.wait_for(r"\A(?![\s\S]*tool)")


def test_a_countdown_and_then_the_drivers_death_show(box):
    agent, driver = start(box, {"task": "echo Working; await end"})
    with watching(box) as terminal:
        terminal.wait_for("Working")
        with editing_record(find_repository(str(box.repo)), only_entry(box).record.key) as record:
            record.wait_until(time.time() + 7000, "usage limit")
        first = terminal.wait_for(r"^tool +waiting .*\n  goes on in (1h5\dm\d\ds).*usage limit")[1]
        terminal.wait_for(f"goes on in (?!{first})")
        driver.kill()
        agent.signal("end")
        terminal.wait_for(r"^tool +interrupted .*\n  its driver died\n  > loopctl resume tool")


def test_other_peoples_text_stays_text(box):
    add_session(box, "alpha", {2: {"name": HOSTILE}}, status="blocked", finalMessage=f"{HOSTILE} " + "漢字" * 90)
    with watching(box, columns=100) as terminal:
        terminal.wait_for("q quits")
        _, first, *news, command, _, _ = terminal.text.splitlines()
    assert HOSTILE_AS_SHOWN in first
    assert news[0].startswith(f"  {HOSTILE_AS_SHOWN}")
    assert news[-1].endswith("...")
    assert command.startswith("  > loopctl ")
    assert b"\x1b]" not in terminal.written


def test_it_follows_a_resize_and_scrolls_through_more_loops_than_rows(box):
    for number in range(10, 40):
        add_session(box, f"loop{number}")
    add_session(box, "urgent", status="blocked")
    with watching(box, columns=160, rows=12) as terminal:
        terminal.wait_for(r"\ALOOP .* NEXT\nurgent +needs you(.*\n){10}1-10 of 31.*1 needs you, 30 cancelled")
        terminal.process.send("\x1b[B\x1b[Bk")
        terminal.wait_for(r"\ALOOP .*\nloop10 (.*\n)+2-11 of 31")
        terminal.process.send(" " * 9)
        terminal.wait_for(r"^loop39 .*\n22-31 of 31")
        for size in ((3, 1), (12, 2), (60, 20)):
            terminal.resize(*size)
            terminal.follow(0.1)
        terminal.wait_for(r"\ALOOP .* STEP\n(.*\n)+  > loopctl resume loop\d\d\n(.*\n)*\d+-\d+ of 31")
        terminal.resize(160, 40)
        terminal.wait_for(r"\ALOOP .* NEXT\nurgent (.*\n){31}\nq quits")


@pytest.mark.parametrize(
    ("leave", "exit_code"),
    [
        (lambda process: process.send("q"), 0),
        (lambda process: process.sendintr(), 130),
        (lambda process: process.kill(signal.SIGTERM), 143),
    ],
    ids=["q", "Ctrl-C", "SIGTERM"],
)
def test_leaving_gives_the_terminal_back(box, leave, exit_code):
    with watching(box) as terminal:
        terminal.wait_for("q quits")
        assert not modes_of(terminal)
        leave(terminal.process)
        terminal.follow(90)
        assert modes_of(terminal) == termios.ECHO | termios.ICANON
        assert terminal.exit_code() == exit_code
    assert terminal.written.endswith(GIVEN_BACK)


def test_ctrl_z_gives_the_terminal_back_until_fg(box):
    with Terminal(["bash", "--norc", "-i"], cwd=box.repo, env=box.env) as terminal:
        terminal.process.sendline("loopctl status --watch")
        terminal.wait_for("q quits")
        terminal.process.sendcontrol("z")
        terminal.wait_for("Stopped")
        assert GIVEN_BACK in terminal.written
        terminal.process.sendline("fg")
        terminal.wait_for(r"\ANo loop yet.*\n\nq quits\Z")
        assert terminal.written.count(TAKEN_OVER) == 2


def test_with_an_id_it_shows_that_loop_and_the_end_of_its_log(box):
    add_session(box, "other")
    agent, driver = start(box, {"task": "seq 100; await end; echo '<blocked>Which format?</blocked>'"})
    wait_for(lambda: agent.turns)
    with watching(box, "to") as terminal:
        terminal.wait_for(r"^tool +running(.*\n)+.*  99\n.*  100\n\nq quits")
        assert "other" not in terminal.text
        agent.signal("end")
        terminal.wait_for(r"^tool +needs you .*\n  Which format\?\n  > loopctl ")
        driver.wait()
        box.loopctl("clean", "tool", "--yes")
        terminal.wait_for("Loop tool has been removed")


def test_a_pipe_gets_a_line_for_each_change_until_its_reader_leaves(box):
    add_session(box, "alpha")
    add_session(box, "beta")
    command = [LOOPCTL, "status", "--watch"]
    watcher = subprocess.Popen(command, cwd=box.repo, env=box.env, stdout=subprocess.PIPE, text=True)
    box.started.append(watcher)
    assert "  alpha  cancelled  Task 3 of 5" in watcher.stdout.readline()
    assert "  beta  cancelled" in watcher.stdout.readline()
    box.loopctl("set", "--loop", "alpha", "status=blocked", f"finalMessage={HOSTILE}")
    line = watcher.stdout.readline()
    assert "  alpha  needs you" in line
    assert HOSTILE_AS_SHOWN in line
    box.loopctl("clean", "beta", "--yes")
    assert any(line.endswith("  beta  removed\n") for line in watcher.stdout)
    watcher.stdout.close()
    assert watcher.wait(90) == 141


def test_a_dumb_terminal_gets_no_escape_codes(box):
    add_session(box, "alpha")
    with watching(box, env={"TERM": "dumb"}) as terminal:
        terminal.wait_for("alpha  cancelled")
    assert b"\x1b" not in terminal.written


def test_json_and_an_unknown_id_are_refused(box):
    assert box.json("status", "--watch", expect=2)["error"]["kind"] == "usage"
    assert "No loop session found" in box.loopctl("status", "--watch", "absent", expect=1).stderr


def test_the_plain_table_does_without_rich(box):
    add_session(box)
    imports = box.run(sys.executable, "-X", "importtime", "-m", "loopctl", "status").stderr
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "loopctl.cli.render.status_table" in imported
    assert "rich" not in imported
