"""Which worktree `recover` takes a name for, wherever the user stands."""

from tests.support.hooks import add_loop
from tests.support.tools import LOOPCTL
from tests.support.uncommitted_work import cli, cli_json, recover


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
