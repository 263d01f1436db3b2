"""Which worktree `recover` chooses, with a name or without, wherever the user stands."""

import json

import pexpect

from tests.support.hooks import add_loop
from tests.support.sandbox import write_files
from tests.support.tools import LOOPCTL
from tests.support.uncommitted_work import cli, cli_json, delete, recover


def test_a_loops_id_with_a_branch_is_no_path(box):
    worktree = add_loop(box)
    box.git("worktree", "remove", "--force", worktree)
    box.git("branch", "-m", "loop/work", "renamed")
    assert recover(box, "work", "--branch", "renamed", damage=["gone"])["path"] == str(worktree)


def test_a_path_from_a_message_works_in_a_subfolder(box):
    worktree = box.add_worktree()
    moved = worktree.rename(worktree.with_name("moved"))
    assert recover(box, ".claude/worktrees/moved", cwd=box.repo / "src", damage=["moved"])["path"] == str(moved)


def test_a_dot_is_the_worktree_that_the_user_is_in(box):
    worktree = box.add_worktree()
    (worktree / ".git").unlink()
    [receipt] = cli_json(box, "recover", ".", cwd=worktree / "src")["worktrees"]
    assert (receipt["path"], receipt["damage"]) == (str(worktree), ["unlinked"])
    assert "cd " not in cli(box, "recover", cwd=worktree).stderr


def test_a_shell_in_the_deleted_folder_is_told_to_enter_the_new_one(box):
    worktree = box.add_worktree()
    result = box.run("sh", "-c", 'cd "$1" && rm -rf "$1" && "$0" recover', LOOPCTL, worktree)
    assert f"`cd {worktree}`" in result.stderr


def test_choosing_what_to_recover(box):
    first, second, foreign = (box.add_worktree(name) for name in "abc")
    for path in (first, second, foreign):
        delete(path)
    write_files(foreign, {"thesis.tex": "x"})
    assert "loop-b" in cli(box, "recover", expect=2).stderr
    assert "No loop, worktree or branch" in cli(box, "recover", "../nothing", expect=1).stderr
    results = cli_json(box, "recover", "--all", expect=1)["worktrees"]
    assert ["error" in result for result in results] == [False, False, True]
    assert (first / "README.md").exists()


def test_a_picker_on_a_terminal(box):
    first, second = box.add_worktree("a"), box.add_worktree("b")
    for path in (first, second):
        delete(path)
    pexpect.run(f"{LOOPCTL} recover", cwd=str(box.repo), env=box.env, events={"Which worktree": "2\n"})
    assert (first.exists(), second.exists()) == (False, True)


def test_recover_by_a_loops_id_where_loopctl_was_never_installed(box):
    worktree = box.add_worktree()
    state = {"status": "cancelled", "currentTaskIndex": 0, "tasks": [{"name": "a", "status": "pending"}]}
    state |= {"worktreePath": str(worktree), "worktreeBranch": "loop/work"}
    write_files(box.repo, {".claude/task-harness/sessions/12345-678.json": json.dumps(state)})
    for arguments in (["123"], []):
        box.git("worktree", "remove", worktree)
        recover(box, *arguments, damage=["gone"])


def test_recover_from_a_shell_that_stands_in_the_deleted_worktree(box):
    worktree, other = box.add_worktree(), box.add_worktree("other")
    delete(other)
    box.run("sh", "-c", 'cd "$1/src" && rm -rf "$1" && loopctl recover', "sh", worktree)
    assert (worktree / "README.md").exists()
    assert not other.exists()
