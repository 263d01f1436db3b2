"""`start` with the plans of other tools, from the command line to the branch."""

import json

import pytest

from loopctl.loops.plans.reader import plan_in
from loopctl.system.text_files import read_text
from tests.support.loops import ScriptedAgent, worktree_of
from tests.support.plans import EXPECTED_READINGS
from tests.support.sandbox import write_files

EXPECTED = json.loads(EXPECTED_READINGS.read_text())
WITH_OTHER_BOXES = """# Ferries

- [ ] Draw the board

## Success criteria

- [ ] It fits a phone

## Out of scope

- [ ] Sell tickets
"""


@pytest.mark.parametrize("name", EXPECTED)
def test_a_plan_of_each_family_is_run_to_its_end(box, name):
    original = EXPECTED_READINGS.with_name(name).read_bytes()
    box.commit({name: original})
    agent = ScriptedAgent(box)
    listed = box.json("start", name, "--dry-run")["tasks"]
    box.loopctl("start", name, "--name=it", agent.flag)

    to_run = [task["name"] for task in listed if task["status"] == "pending"]
    assert [turn["prompt"].split("\n")[0].partition(": ")[2] for turn in agent.turns] == to_run
    assert EXPECTED[name]["detail"] in agent.turns[0]["prompt"]
    assert f"{worktree_of(box, 'it')}/{name}" in agent.turns[0]["prompt"]
    assert box.git("status", "--porcelain", cwd=worktree_of(box, "it")) == ""
    assert (box.repo / name).read_bytes() == original

    box.git("merge", "loop/it")
    merged = plan_in(read_text(str(box.repo / name)))
    if merged.can_tick:
        assert all(task.is_complete for task in merged.tasks)
    else:
        assert (box.repo / name).read_bytes() == original


def test_ralphex_221_criteria_and_what_is_out_of_scope_are_not_run(box):
    write_files(box.repo, {"plan.md": WITH_OTHER_BOXES})
    listing = box.loopctl("start", "plan.md", "--dry-run").stdout
    assert 'Not a task: Sell tickets (under "Out of scope")' in listing
    agent = ScriptedAgent(box)
    said = box.loopctl("start", "plan.md", agent.flag).stdout
    assert '2 not taken as tasks: 1 under "Success criteria", 1 under "Out of scope"' in said
    [turn] = agent.turns
    assert "It fits a phone" in turn["prompt"]


@pytest.mark.parametrize(
    ("path", "argument", "name"),
    [
        ("plan.md", "plan.md", "plan"),
        ("TODO.md", "TODO.md", "ferries"),
        ("specs/007/plan.md", "specs/007/plan.md", "ferries"),
        (".kiro/specs/board/tasks.md", ".kiro/specs/board", "ferries"),
    ],
)
def test_the_loops_name(box, path, argument, name):
    write_files(box.repo, {path: WITH_OTHER_BOXES})
    assert box.json("start", argument, "--dry-run")["id"] == name


def test_a_mistyped_path_starts_nothing(box):
    assert "no such plan" in box.loopctl("start", "docs/plna", "--no-launch", expect=1).stderr
    assert box.git("branch", "--list", "loop/*") == ""
