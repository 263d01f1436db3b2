"""The setup command runs in a new or recreated worktree."""

import shutil

from tests.support.loops import (
    ScriptedAgent,
    configure,
    worktree_of,
)
from tests.support.sandbox import write_files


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


def test_setup_gets_the_main_checkout_and_what_it_leaves_untracked_is_named(box):
    box.commit({".gitignore": ".claude/\n.env\n"})
    box.git("worktree", "add", "-q", mine := box.root / "mine")
    write_files(box.repo, {".env": "KEY=1"})
    write_files(mine, {"lent.md": "", ".env": ""})
    setup = 'cp "$LOOPCTL_MAIN_CHECKOUT/.env" . && mkdir deps && touch deps/a deps/b'
    result = box.loopctl("start", "See lent.md", "--name=x", "--no-launch", "--setup", setup, cwd=mine)
    assert (worktree_of(box, "x") / ".env").read_text() == "KEY=1"
    assert [line.rpartition(": ")[2] for line in result.stderr.splitlines() if "Warning" in line] == ["deps/"]


def test_the_loops_own_setup_runs_in_its_folder_and_the_setting_at_the_top(box):
    configure(box, setup="touch by-setting")
    box.loopctl("start", "Do", "--name=a", "--no-launch", cwd=box.repo / "src")
    box.loopctl("start", "Do", "--name=b", "--no-launch", "--setup", "touch by-flag", cwd=box.repo / "src")
    assert (worktree_of(box, "a") / "by-setting").exists()
    assert (worktree_of(box, "b") / "src/by-flag").exists()
