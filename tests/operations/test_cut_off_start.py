"""What undoing a start must keep. The crash sweep shows that it removes the rest."""

import os
import signal

import pytest

from tests.support.hooks import write_script
from tests.support.loops import worktree_of
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL
from tests.support.uncommitted_work import cli, cli_json

START = ("start", "Do", "--name", "x", "--no-launch")
AFTER_BRANCH = "grep -qs loop/x .git/worktrees/loopctl-tmp-*/HEAD"


def interrupt_git(box, action):
    """Return an environment in which `action` runs once the new worktree is being built."""
    git = box.run("sh", "-c", "command -v git").stdout.strip()
    write_script(box.root / "interrupting/git", f'#!/bin/sh\n{AFTER_BRANCH} && {{ {action}; }}\nexec {git} "$@"\n')
    return {"PATH": f"{box.root}/interrupting:{box.env['PATH']}"}


def kill_after_branch(box, *arguments):
    box.loopctl(*START, *arguments, env=interrupt_git(box, "kill -9 $PPID; exit 1"), expect=-signal.SIGKILL)


def fail_after_worktree(box):
    write_files(box.repo, {".git/loopctl/loops": "a file where the record's folder goes"})
    cli(box, *START, expect=1)
    (box.repo / ".git/loopctl/loops").unlink()


def test_clean_names_a_killed_start_and_frees_its_name(box):
    kill_after_branch(box)
    assert cli_json(box, "clean", "--yes")["cut_off_starts"] == ["x"]
    assert box.git("branch") == "* main"
    assert os.listdir(box.repo / ".claude/worktrees") == []
    cli(box, *START)


def test_the_second_start_may_have_another_base(box):
    kill_after_branch(box)
    box.commit({"later": ""})
    cli(box, *START)
    assert (worktree_of(box, "x") / "later").exists()


def test_clean_frees_the_name_of_a_start_that_left_no_note(box):
    kill_after_branch(box)
    [note] = (box.repo / ".git/loopctl/starts").iterdir()
    note.write_text("")
    cli(box, "clean", "--yes")
    assert os.listdir(box.repo / ".claude/worktrees") == []
    cli(box, *START)


@pytest.mark.parametrize("name", ["README.md", "untracked", ".claude/ignored"])
def test_a_worktree_that_was_used_since_stays(box, name):
    fail_after_worktree(box)
    write_files(worktree_of(box, "x"), {name: "work"})
    assert "loop-x exists" in cli(box, *START, expect=1).stderr
    assert (worktree_of(box, "x") / name).read_text() == "work"


def test_a_branch_that_was_committed_to_since_stays(box):
    fail_after_worktree(box)
    box.commit({"work": "work"}, cwd=worktree_of(box, "x"))
    cli(box, "clean", "--yes")
    assert box.git("show", "loop/x:work") == "work"


def test_a_branch_that_alone_holds_its_base_stays(box):
    base = box.git("commit-tree", "-p", "HEAD", "-m", "on no other branch", "HEAD^{tree}")
    kill_after_branch(box, "--base", base)
    cli(box, "clean", "--yes")
    assert box.git("rev-parse", "loop/x") == base


def test_clean_leaves_a_start_that_is_under_way(box):
    wait = f"touch {box.root}/waiting; until [ -e {box.root}/go ]; do sleep 0.05; done"
    start = box.spawn(LOOPCTL, *START, env=interrupt_git(box, wait))
    wait_for((box.root / "waiting").exists)
    plan = cli(box, "clean", "--yes").stdout
    (box.root / "go").touch()
    assert plan == "Nothing to clean\n"
    assert start.wait(60) == 0
