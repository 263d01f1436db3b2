"""Creating a worktree, and removing one on purpose."""

import os

import pytest

from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.worktrees.create import create_worktree
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees, is_known, verify_worktree
from loopctl.worktrees.furnish.survey import Furnishings
from loopctl.worktrees.remove import retire_worktree
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import checkpoint, delete, make_work, recover, repo_of, state_of


def test_create(box):
    repo, path = repo_of(box), box.repo / ".claude/worktrees/new"
    write_files(box.repo, {".worktreeinclude": "settings\n", ".claude/settings": "x"})
    assert not is_known(repo, str(path))
    for _ in range(2):
        create_worktree(repo, Config(), str(path), "loop/new", "main", Furnishings())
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
        create_worktree(repo_of(box), Config(), str(box.repo / name), branch, base, Furnishings())
    assert box.git("branch", "--format=%(refname:short)") == "main"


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
        retire_worktree(repo, Config(), str(worktree))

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
            retire_worktree(repo_of(box), Config(), str(path))
    assert (outer / "inner/README.md").exists()
