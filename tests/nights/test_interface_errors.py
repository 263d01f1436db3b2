"""An API error in an agent's own interface, where no stop hook fires."""

import os
import signal
import termios
import time

import pytest

from loopctl.system.process_identity import pid_of
from tests.support.loops import add_session, configure, only_entry, status_of
from tests.support.nights import (
    LOOP,
    Interface,
    agents_of_steps,
    configure_with_notify,
    first,
    promise,
    start_arguments,
    use_subscription,
)
from tests.support.real_agents import api_error, say, shell
from tests.support.sandbox import wait_for
from tests.support.terminal import Terminal
from tests.support.tools import LOOPCTL

BOTH = pytest.mark.parametrize("name", ["claude", "codex"])


def state_of(box):
    return next((loop["state"] for loop in box.json("status")["loops"]), "")


@BOTH
def test_a_limit_shows_notifies_and_is_waited_out_in_the_same_conversation(box, real_agent, name):
    notified = configure_with_notify(box, backoff_seconds=0, limit_wait_seconds=8)
    agent = real_agent(name)
    agent.script(first(promise, api_error("usage_limit")))
    with Interface(box, *start_arguments(box)) as terminal:
        terminal.until(lambda: state_of(box) == "waiting")
        assert "usage limit" in status_of(box)["why"]
        terminal.until(lambda: len(notified()) == 2)
    assert [line.partition(":")[0] for line in notified()] == ["waiting", "done"]
    assert (len(agent.prompts), "Task 1 of 2" in agent.prompts[-1].removesuffix(agent.prompts[-1].latest)) == (3, True)


@BOTH
def test_the_person_can_go_on_during_the_wait(box, real_agent, name):
    agent = real_agent(name)
    agent.script(
        first(api_error("usage_limit"), lambda prompt: wait_for(lambda: state_of(box) == "running") and promise(prompt))
    )
    with Interface(box, *start_arguments(box)) as terminal:
        terminal.until(lambda: state_of(box) == "waiting")
        terminal.type("Try again")
        terminal.until(lambda: state_of(box) == "done")
    assert "Try again" in agent.prompts[1].latest


@BOTH
def test_an_error_that_no_wait_mends_stops_the_loop_and_gives_the_terminal_back(box, real_agent, name):
    notified = configure_with_notify(box)
    real_agent(name).script([api_error("billing")])
    with Interface(box, *start_arguments(box)) as terminal:
        terminal.wait_for(f"^Next: loopctl resume {LOOP}")
        local_modes = termios.tcgetattr(terminal.process.child_fd)[3]
        assert local_modes & termios.ICANON
        assert terminal.exit_code() == 5
    assert not terminal.screen.cursor.hidden
    assert [line.partition(" failed")[0] for line in notified()] == ["error: authentication or billing"]


@pytest.mark.parametrize("reply", [api_error("usage_limit"), say("never", delay=600)], ids=["waiting", "working"])
def test_the_duration_holds(box, real_agent, reply):
    real_agent("claude").script([reply])
    with Interface(box, *start_arguments(box, "--max-duration", "8s")) as terminal:
        assert terminal.exit_code() == 5
    assert status_of(box)["why"] == "reached --max-duration 8s"


def test_an_interface_whose_loopctl_was_killed_in_a_wait_is_taken_over_by_resume_all(box, real_agent):
    real_agent("claude").script(first(api_error("usage_limit")))
    # The shell keeps the terminal open, so that the agent outlives loopctl.
    in_shell = ["sh", "-c", '"$@"; sleep 100', "sh", LOOPCTL, *start_arguments(box)]
    with Terminal(in_shell, env=box.env, cwd=box.repo) as terminal:
        wait_for(lambda: terminal.read() and state_of(box) == "waiting")
        os.kill(pid_of(only_entry(box).record.holder.process), signal.SIGKILL)
        wait_for(lambda: terminal.read() and state_of(box) == "interrupted")
        assert box.json("resume", "--all")["loops"] == [{"id": LOOP, "outcome": "done"}]


def test_a_full_context_gets_a_fresh_conversation(box, real_agent):
    codex = real_agent("codex")
    codex.script(first(say("Not yet"), api_error("context")))
    with Interface(box, *start_arguments(box, tasks=["One"])) as terminal:
        terminal.until(lambda: state_of(box) == "done")
    assert codex.prompts[-1] == codex.prompts[-1].latest


def test_an_error_that_claude_code_gets_past_itself_closes_nothing(box, real_agent):
    real_agent("claude").script(
        first(promise, api_error("context"), then=say("<promise>TASK 2 COMPLETE</promise>", delay=2))
    )
    with Interface(box, *start_arguments(box)) as terminal:
        terminal.until(lambda: state_of(box) == "done")
    assert "Not complete" not in box.loopctl("logs").stdout


def test_a_fallback_whose_interface_cant_be_opened_does_not_end_the_loop(box, real_agent):
    configure(box, backoff_seconds=0, limit_wait_seconds=5, claude_args=["--settings", "missing.json"])
    real_agent("claude")
    real_agent("codex").script(first(api_error("usage_limit")))
    with Interface(box, *start_arguments(box, "--agent", "codex", "--fallback", "claude", tasks=["One"])) as terminal:
        assert terminal.exit_code() == 0
    assert "the loop does without Claude Code" in box.loopctl("logs").stdout


def test_the_fallbacks_interface_opens_and_the_first_agents_again_after_the_reset(box, real_agent):
    configure(box, backoff_seconds=0, limit_wait_seconds=8)
    codex, claude = real_agent("codex"), real_agent("claude")
    use_subscription(box)
    limited_at = []
    codex.script(first(lambda prompt: limited_at.append(time.time()) or api_error("usage_limit")))
    claude.script(lambda prompt: time.sleep(max(limited_at[0] + 14 - time.time(), 0)) or promise(prompt))
    with Interface(box, *start_arguments(box, "--agent", "codex", "--fallback", "claude")) as terminal:
        terminal.until(lambda: state_of(box) == "done")
        assert terminal.process.isalive()
    assert agents_of_steps(status_of(box, LOOP)) == [["claude"], ["codex"]]


def test_an_error_in_the_users_own_conversation_shows_and_notifies_until_they_go_on(box, real_agent):
    notified = configure_with_notify(box)
    claude = real_agent("claude")
    add_session(box, tasks=[{"name": "One", "status": "pending"}])
    box.loopctl("install-hooks")
    claude.script(first(shell("loopctl resume --here"), api_error("usage_limit")))
    command = [claude.program, "Take up the loop", "--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
    with Terminal(command, env=box.env, cwd=box.repo) as terminal:
        wait_for(lambda: terminal.read() and notified())
        assert (state_of(box), notified()[0].split(": ")[:2]) == ("needs you", ["interrupted", "usage limit"])
        assert "which met an error: usage limit" in status_of(box)["why"]
        terminal.type("Go on")
        wait_for(lambda: terminal.read() and state_of(box) == "done")
