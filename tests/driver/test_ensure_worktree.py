"""Worktrees and state files that are lost while a loop runs."""

import os
import shutil

import pytest

from tests.support.loops import (
    ScriptedAgent,
    add_phases,
    add_ralph,
    add_session,
    configure,
    on_terminal,
    once,
    phases_worktree,
    status_of,
)
from tests.support.sandbox import wait_for


def test_work_is_saved_during_a_turn_and_survives_git_clean_in_mid_run(box):
    add_phases(box)
    configure(box, checkpoint_seconds=0.2, backoff_seconds=0)
    agent = ScriptedAgent(box, {"build:ui-dev": ["echo half > half.txt; hang half", "test -f half.txt && promise"]})
    driver = agent.resume_until("half")
    wait_for(lambda: "half.txt" in box.git("rev-list", "--objects", "--glob=refs/loopctl/*"))
    os.rename(box.repo / ".claude", box.root / "bin/trash")
    shutil.rmtree(box.root / "bin/trash")
    assert driver.wait(60) == 0, driver.log.read_text()
    assert agent.steps == ["build:ui-dev", "build:ui-dev", "build:docs-dev", "review"]


def test_a_promise_does_not_count_when_its_worktree_is_gone(box):
    add_phases(box)
    configure(box, backoff_seconds=0)
    agent = ScriptedAgent(box, {"build:ui-dev": ['rm -rf "$PWD"; mkdir "$PWD"; touch "$PWD/late"; promise', "promise"]})
    agent.resume()
    assert box.git("status", "--porcelain", cwd=phases_worktree(box)) == "?? late"
    assert agent.steps[:2] == ["build:ui-dev"] * 2


def test_deleting_a_ralph_file_stops_its_driver(box):
    path = add_ralph(box.repo)
    agent = ScriptedAgent(box, {"*": f"rm {path}"})
    agent.resume(expect=5)
    assert (agent.steps, path.exists(), status_of(box)["state"]) == (["iteration"], False, "ended")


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
