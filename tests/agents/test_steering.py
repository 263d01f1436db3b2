"""A message reaches each real agent within the turn in which it is sent, with no hooks installed."""

import re
from pathlib import Path

from tests.agents.driving import only
from tests.agents.test_loop_conversations import Terminal
from tests.agents.test_saves_before_acting import ANY_COMMAND, drive, install, script
from tests.support.hooks import failures
from tests.support.loops import add_ralph, status_of
from tests.support.real_agents import call_tool, say, shell, write_file

LOOP = "ralph-loop-work"
FIRST = "Call it «Zebra»"
SECOND = "Keep the old flag"


def telling(bench, text):
    def send():
        bench.arrivals.append(bench.box.json("tell", LOOP, text)["arrives"])

    bench.arrivals = []
    return send


def counts(bench, text):
    """How often each request to the model brought the text anew."""
    return [prompt.latest.count(text) for prompt in bench.real.prompts]


def test_it_comes_after_the_next_tool_call_even_a_throttled_or_failed_one(bench):
    replies = (
        write_file("a.txt", "begins the throttle"),
        telling(bench, FIRST),
        write_file("b.txt", "b"),
        telling(bench, SECOND),
        shell("exit 3"),
        shell("true"),
    )
    said = drive(bench, *replies, arguments=ANY_COMMAND[bench.agent.name])

    assert bench.arrivals == ["this turn", "this turn"]
    assert (counts(bench, FIRST), counts(bench, SECOND)) == ([0, 0, 1, 0, 0], [0, 0, 0, 1, 0])
    seal = re.search(r"context that begins with (\S+)\.", bench.real.prompts[0])[1]
    assert seal in bench.real.prompts[2].latest
    assert (said.count("Iteration 3/10\n"), failures(bench.box)) == (2, "")  # One turn began, and it was complete.


def test_no_agent_cuts_the_longest_message_that_is_quoted_and_a_longer_one_is_in_a_file(bench):
    longest, longer = "é" * 3990, "x" * 20_000
    in_file = []

    def read_file():
        in_file.append(Path(re.search(r"read them all in (\S+\.md)", bench.real.prompts[-1].latest)[1]).read_text())

    drive(bench, telling(bench, longest), write_file("a", "a"), telling(bench, longer), write_file("b", "b"), read_file)

    assert longest in bench.real.prompts[1].latest
    assert longer in in_file[0]


@only("claude")
def test_a_subagent_leaves_it_for_the_agent_and_installed_hooks_do_not_repeat_it(bench):
    install(bench)
    task = {
        "description": "Look",
        "prompt": "Look around",
        "subagent_type": "general-purpose",
        "run_in_background": False,
    }
    drive(bench, call_tool("Agent", task), telling(bench, FIRST), shell("git status"), say("Nothing here"))

    assert "Look around" in bench.real.prompts[1].latest
    assert counts(bench, FIRST) == [0, 0, 0, 1]


@only("gemini")
def test_so_does_a_subagent_that_no_payload_names(bench):
    delegate = call_tool("invoke_agent", {"agent_name": "generalist", "prompt": "Look around"})
    report = call_tool("complete_task", {"result": {"response": "Nothing here"}})
    drive(bench, delegate, telling(bench, FIRST), shell("git status"), report, arguments=("--yolo",))

    assert "Look around" in bench.real.prompts[1].latest
    assert counts(bench, FIRST) == [0, 0, 0, 1]
    assert "Nothing here" in bench.real.prompts[3].latest


@only("claude")
def test_with_hooks_off_it_is_promised_for_the_next_turn(bench):
    drive(bench, telling(bench, FIRST), write_file("a.txt", "a"), arguments=("--settings", '{"disableAllHooks": true}'))
    assert (bench.arrivals, counts(bench, FIRST)) == (["next turn"], [0, 0, 1])


@only("claude", "codex")
def test_it_reaches_the_agents_own_interface(bench):
    add_ralph(bench.worktree)
    script(bench, telling(bench, FIRST), write_file("a.txt", "a"))
    with Terminal(bench.box, "resume", "--agent", bench.agent.name) as terminal:
        terminal.wait_for(lambda: status_of(bench.box)["state"] == "done")
    assert (bench.arrivals, counts(bench, FIRST)) == (["this turn"], [0, 1])
