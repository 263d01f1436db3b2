"""The setup command runs in a new or recreated worktree."""

import shutil

from tests.support.loops import (
    ScriptedAgent,
)


def test_setup_runs_for_a_new_and_a_rebuilt_worktree_only(box):
    count, worktree = box.root / "count", box.repo / ".claude/worktrees/loop-x"
    box.loopctl("start", "Do", "--name", "x", "--no-launch", "--setup", f"pwd >> {count}")
    box.loopctl("resume", "--no-launch")
    assert count.read_text() == f"{worktree}\n"
    shutil.rmtree(worktree)
    box.loopctl("recover", "x")
    ScriptedAgent(box).resume()
    assert count.read_text() == f"{worktree}\n" * 2


def test_a_failed_setup_stops_before_any_turn(box):
    agent = ScriptedAgent(box)
    assert "no network" in box.loopctl("start", "Do", agent.flag, "--setup", "echo no network; false", expect=5).stderr
    assert agent.steps == []
    agent.resume("--setup", "true")
