import json
import os

import pexpect
import pytest

from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees, is_known, verify_worktree
from loopctl.worktrees.lifecycle import create_worktree, retire_worktree
from tests.support.sandbox import write_files
from tests.support.tools import LOOPCTL
from tests.support.uncommitted_work import checkpoint, cli, cli_json, delete, make_work, recover, repo_of, state_of


def test_create(box):
    repo, path = repo_of(box), box.repo / ".claude/worktrees/new"
    write_files(box.repo, {".worktreeinclude": "settings\n", ".claude/settings": "x"})
    assert not is_known(repo, str(path))
    for _ in range(2):
        create_worktree(repo, Config(), str(path), "loop/new", "main")
    verify_worktree(repo, str(path), "loop/new")
    assert box.git("status", "--short", "--ignored", cwd=path) == "!! .claude/"
    assert is_known(repo, str(path))
    box.git("worktree", "remove", "--force", path)


@pytest.mark.parametrize(
    ("name", "branch", "base", "problem"),
    [
        ("new", "-b", "main", "not a valid branch"),
        ("new", "new", "--all", "not a commit"),
        ("new", "main", "main", "exists already"),
        ("src", "new", "main", "is taken"),
    ],
)
def test_create_refuses(box, name, branch, base, problem):
    with pytest.raises(LoopctlError, match=problem):
        create_worktree(repo_of(box), Config(), str(box.repo / name), branch, base)
    assert box.git("branch", "--format=%(refname:short)") == "main"


def test_verify_takes_only_the_top_of_that_worktree_on_that_branch(box):
    repo, worktree = repo_of(box), box.add_worktree()
    box.commit({"a": "x"}, cwd=worktree)
    box.git("rebase", "--exec", "false", "main", cwd=worktree, expect=1)
    verify_worktree(repo, str(worktree), "loop/work")
    for path, branch in ((worktree, "main"), (worktree / "src", ""), (box.repo / "src", ""), (box.root / "absent", "")):
        with pytest.raises(LoopctlError):
            verify_worktree(repo, str(path), branch)


@pytest.mark.parametrize("present", [True, False])
def test_retire_removes_only_that_worktree_and_recover_brings_it_back(box, present):
    repo, worktree, away = repo_of(box), box.add_worktree(), box.add_worktree("away")
    make_work(box, worktree)
    checkpoint(box, worktree)
    if not present:
        write_files(worktree, {"only-in-the-index": "x"})
        box.git("add", "only-in-the-index", cwd=worktree)
    before = state_of(box, worktree)
    for path in [away] if present else [away, worktree]:
        delete(path)

    for _ in range(2):
        retire_worktree(repo, str(worktree))

    assert os.listdir(worktree.parent) == []
    assert [found.path for found in damaged_worktrees(repo)] == [str(away)]
    assert not list((box.repo / ".git/loopctl").rglob("path"))
    box.git("branch", "-D", "loop/work")
    recover(box, "loop/work", damage=["branch_deleted", "gone"])
    assert state_of(box, worktree) == before


def test_retire_deletes_no_folder_but_the_worktree(box):
    outer = box.add_worktree()
    box.git("worktree", "add", "-q", "--detach", outer / "inner")
    (outer / "inner/.git").unlink()
    box.git("worktree", "lock", locked := box.add_worktree("locked"))
    for path in (box.repo, outer, outer / "inner", locked):
        with pytest.raises(LoopctlError):
            retire_worktree(repo_of(box), str(path))
    assert (outer / "inner/README.md").exists()


@pytest.mark.parametrize("committed", [True, False])
def test_a_worktree_that_git_removed_is_damaged_only_if_work_went_with_it(box, committed):
    worktree = box.add_worktree()
    write_files(worktree, {"work": "x"})
    checkpoint(box, worktree)
    if committed:
        box.commit({"work": "x"}, cwd=worktree)
    box.git("worktree", "remove", "--force", worktree)
    assert len(damaged_worktrees(repo_of(box))) == (not committed)


def test_healthy_worktrees_cost_no_process(box, monkeypatch):
    for name in "ab":
        checkpoint(box, box.add_worktree(name))
    box.git("pack-refs", "--all")
    monkeypatch.setenv("PATH", "")
    assert damaged_worktrees(repo_of(box)) == []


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
