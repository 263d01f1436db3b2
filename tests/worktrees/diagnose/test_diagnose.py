"""Verifying one worktree, and listing the damaged ones."""

import pytest

from loopctl.errors import LoopctlError
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees, verify_worktree
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import checkpoint, repo_of


def test_verify_takes_only_the_top_of_that_worktree_on_that_branch(box):
    repo, worktree = repo_of(box), box.add_worktree()
    box.commit({"a": "x"}, cwd=worktree)
    box.git("rebase", "--exec", "false", "main", cwd=worktree, expect=1)
    verify_worktree(repo, str(worktree), "loop/work")
    for path, branch in ((worktree, "main"), (worktree / "src", ""), (box.repo / "src", ""), (box.root / "absent", "")):
        with pytest.raises(LoopctlError):
            verify_worktree(repo, str(path), branch)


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
