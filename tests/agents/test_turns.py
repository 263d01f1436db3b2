"""How each real agent's turns end: continued, failed in each way, refused and killed."""

import os
import signal
import subprocess
import time

import pytest

from loopctl.agents.failure import Failure
from loopctl.agents.running_processes import conversations_at_work
from tests.agents.driving import only
from tests.support.real_agents import TOKENS_PER_REPLY, api_error, say, shell
from tests.support.sandbox import wait_for

FAILURES = {
    "usage_limit": Failure.USAGE_LIMIT,
    "server": Failure.SERVER,
    "auth": Failure.ACCOUNT,
    "billing": Failure.ACCOUNT,
    "context": Failure.CONTEXT,
}


def test_a_continued_conversation_remembers_and_counts_only_its_new_tokens(bench):
    alarming = "API Error: 429. You've hit your usage limit. Prompt is too long. Try again at 3:05 PM."
    first = bench.turn(shell("git status"), say(alarming), prompt="--first 'prompt' $(x) é")
    assert (first.failure, first.reply, first.resets_at) == (None, alarming, None)
    second = bench.turn(say("Second."), prompt="Carry on.", conversation=first.conversation)
    assert (second.reply, second.tokens, second.conversation) == ("Second.", TOKENS_PER_REPLY, first.conversation)
    assert "--first 'prompt' $(x) é" in bench.real.prompts[-1]
    assert (second.conversation_cost > first.conversation_cost > 0) == (bench.agent.name in ("claude", "opencode"))


def test_an_unknown_conversation_is_lost(bench):
    turn = bench.turn(conversation="--latest")
    assert (turn.failure, turn.conversation, bench.real.prompts) == (Failure.LOST_CONVERSATION, "", [])


@pytest.mark.parametrize("kind", FAILURES)
def test_api_errors_are_told_apart(bench, kind):
    resets_at = time.time() + 30 * 3600
    turn = bench.turn(api_error(kind, resets_at=resets_at if kind == "usage_limit" else None))
    assert (turn.failure, turn.reply) == (FAILURES[kind], "")
    assert turn.detail and turn.conversation
    gives_time = kind == "usage_limit" and bench.agent.name not in ("claude", "copilot")
    assert turn.resets_at == (pytest.approx(resets_at, abs=120) if gives_time else None)


@only("claude", "codex", "copilot", "opencode")
def test_a_failed_turn_keeps_its_tokens_and_its_conversation(bench):
    first = bench.turn(shell("git status"), api_error("server"))
    assert first.tokens == TOKENS_PER_REPLY
    assert bench.turn(api_error("server"), conversation=first.conversation).tokens == 0
    assert bench.turn(say("Back."), conversation=first.conversation).reply == "Back."


def test_a_bad_flag_is_a_refusal_that_names_it(bench):
    turn = bench.turn(arguments=("--nonsense",))
    assert turn.failure is Failure.REFUSED
    assert ("--help" if bench.agent.name == "opencode" else "nonsense") in turn.detail  # It only prints its help.


@only("claude", "codex", "gemini")  # The others retry for up to a minute, so their error tables have this one.
def test_an_unreachable_server_is_a_server_error(bench):
    bench.real.close()
    assert bench.turn().failure is Failure.SERVER


def test_a_killed_agent_was_at_work_has_crashed_and_names_its_conversation(bench):
    bench.real.script([shell("git status"), say("Too late.", delay=120)])
    command, reader = bench.agent.headless(bench.launch), bench.agent.reader()
    env = {**bench.box.env, **command.env}
    env.pop("GEMINI_CLI_NO_RELAUNCH", None)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command.argv, cwd=bench.worktree, env=env, start_new_session=True, **pipes) as process:
        try:
            process.stdin.write(b"Do the task.")
            process.stdin.close()
            wait_for(lambda: len(bench.real.prompts) == 2)
            assert (process.pid, bench.agent.name) in conversations_at_work()
        finally:
            os.killpg(process.pid, signal.SIGKILL)
        for line in process.stdout:
            reader.feed(line)
    turn = reader.finish(process.returncode, "")
    assert (turn.failure, turn.detail) == (Failure.CRASH, "killed by SIGKILL")
    assert reader.conversation
