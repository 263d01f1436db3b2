import pytest

from loopctl.worktrees.diagnose.branches import branch_for_folder


@pytest.mark.parametrize(
    ("name", "branches", "expected"),
    [
        ("x", ["x", "loop/x", "worktree-x"], "x"),
        ("loop-x", ["main", "loop/x"], "loop/x"),
        ("x", ["loop/x", "worktree-x"], "worktree-x"),
        ("x", ["main", "loop/x"], "loop/x"),
        ("x", ["loop/x", "fix/x"], ""),
        ("a-b-c", ["a/b-c", "a-b/c"], ""),
        ("x", [], ""),
    ],
)
def test_the_branch_that_suits_a_folders_name(name, branches, expected):
    assert branch_for_folder(name, branches) == expected
