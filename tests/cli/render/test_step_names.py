import pytest

from loopctl.cli.render.step_names import step_in_words
from tests.support.loops import ScriptedAgent, configure


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("task:12 skipped", "task 12"),
        ("build:ui-dev", "build by ui-dev"),
        ("build:ui-dev:2", "build by ui-dev in cycle 2"),
        ("review:3", "review of cycle 3"),
        ("spec-approval", "spec approval"),
        ("explore", "explore"),
    ],
)
def test_each_stored_name_has_words(name, words):
    assert step_in_words(name) == words


def test_people_never_read_a_steps_stored_name(box):
    configure(box, turns_per_step=1)
    agent = ScriptedAgent(box, {"task": "echo draft > draft.txt"})
    run = box.loopctl("start", "Parse", "--name", "parse", agent.flag, expect=5)
    listing = box.loopctl("checkpoints", "parse").stdout
    assert "task 1, " in listing
    assert 'did not complete "Task 1 of 1: Parse"' in run.stderr
    assert "task:1" not in run.stdout + run.stderr + listing + box.loopctl("status").stdout
    assert "task:1" in [checkpoint["step"] for checkpoint in box.json("checkpoints", "parse")["checkpoints"]]
