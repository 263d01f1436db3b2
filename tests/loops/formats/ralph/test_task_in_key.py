"""Forks of the plugin keep the task in the front matter."""

import pytest

from tests.support.loops import ScriptedAgent, add_ralph, only_entry
from tests.support.sandbox import write_files
from tests.support.tools import FIXTURES

SAMPLE = (FIXTURES / "loops/ralph/task-in-block.local.md").read_text()
BLOCK = SAMPLE[SAMPLE.index("original_prompt") : SAMPLE.index("started_at")]
TASK = "\n".join(line[2:] for line in BLOCK.splitlines()[1:])
BODY = "# Ralph Loop Active\n\nWorking on iteration 1 of 20"
FILE = ".claude/ralph-loop.local.md"


def prompt_of(box):
    return only_entry(box).loop.step().fields["prompt"]


def hand_to_the_plugin(box, **options):
    arguments = ("--here", "--agent=claude", "--driver=ralph-loop")
    return box.loopctl("resume", *arguments, env={"CLAUDE_CODE_SESSION_ID": "mine"}, **options)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_turn_gets_the_task_and_only_the_count_is_rewritten(box, newline):
    write_files(box.repo, {FILE: SAMPLE.replace("\n", newline)})
    agent = ScriptedAgent(box, {"iteration": "date +%N > work.txt"})
    agent.resume("--max-turns=2", expect=5)
    assert [f"{TASK}\n\n{BODY}" in turn["prompt"] for turn in agent.turns] == [True, True]
    expected = SAMPLE.replace("iteration: 2\n", "iteration: 4\n").replace("\n", newline)
    assert (box.repo / FILE).read_bytes() == expected.encode()


@pytest.mark.parametrize(
    ("keys", "body", "prompt"),
    [
        ("original_prompt: >-\n  Sort\n  it.", "", "Sort it."),
        ('prompt: "Sort it."', "Go on.", "Sort it.\n\nGo on."),
        ("original_prompt: |\n  Sort it.", "# Task\nSort it.", "# Task\nSort it."),
        ("original_prompt: null", "Go on.", "Go on."),
    ],
)
def test_the_prompt_is_the_task_and_the_body(box, keys, body, prompt):
    write_files(box.repo, {FILE: f"---\niteration: 1\n{keys}\n---\n{body}"})
    assert prompt_of(box) == prompt


def test_the_loop_keeps_the_key_that_its_body_gave_it(box):
    write_files(box.repo, {FILE: SAMPLE.replace(BLOCK, "")})
    key = only_entry(box).record.key
    write_files(box.repo, {FILE: SAMPLE})
    assert only_entry(box).record.key == key


@pytest.mark.parametrize("body", [BODY, ""])
def test_the_plugin_is_given_a_copy_of_the_task_in_the_body(box, body):
    path = box.repo / FILE
    write_files(box.repo, {FILE: SAMPLE.replace(BODY, body)})
    prompt = prompt_of(box)
    hand_to_the_plugin(box)
    _, keys, repeated = path.read_text().replace("---\n", "\n---\n", 1).split("\n---\n")
    assert BLOCK in keys
    assert "Sort the seed catalogue" in repeated
    assert "\niteration:" not in repeated
    assert prompt_of(box) == prompt


def test_the_copy_goes_again_and_what_was_added_after_it_stays(box):
    path = box.repo / FILE
    write_files(box.repo, {FILE: SAMPLE})
    hand_to_the_plugin(box)
    path.write_text(path.read_text() + "Mind the frost.\n")
    box.loopctl("cancel")
    assert path.read_text().count("Sort the seed catalogue") == 1
    assert prompt_of(box).endswith("\nMind the frost.")


def test_a_promise_in_a_block_is_read_but_not_handed_to_the_plugin(box):
    add_ralph(box.repo, completion_promise=">\n  ALL\n  GREEN")
    assert only_entry(box).loop.step().promise == "ALL GREEN"
    assert "can't read `completion_promise`" in hand_to_the_plugin(box, expect=1).stderr
