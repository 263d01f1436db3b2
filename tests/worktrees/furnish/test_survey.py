"""Submodules, sparse checkouts and ignored files are as in the user's checkout, or `start` says that they aren't."""

import pytest

from tests.support.loops import worktree_of
from tests.support.sandbox import read_tree, write_files

START = ("start", "Do", "--name=x", "--no-launch")


def add_submodule(box):
    box.git("clone", "-q", box.repo, box.root / "library")
    box.git("submodule", "-q", "add", box.root / "library", "lib")
    box.git("commit", "-qm", "library")


def test_t3code_7672_submodules_are_filled_as_in_the_users_checkout(box):
    add_submodule(box)
    assert "Filled:   lib" in box.loopctl(*START).stdout
    assert read_tree(worktree_of(box, "x") / "lib") == read_tree(box.repo / "lib")


def test_a_submodule_that_only_the_users_linked_worktree_has_is_filled(box):
    add_submodule(box)
    box.git("worktree", "add", "-q", mine := box.root / "mine")
    box.git("submodule", "-q", "update", "--init", cwd=mine)
    box.git("submodule", "-q", "deinit", "lib")
    box.loopctl(*START, cwd=mine)
    assert (worktree_of(box, "x") / "lib/README.md").exists()


def test_a_submodule_that_cannot_be_filled_is_named(box):
    add_submodule(box)
    box.git("update-index", "--cacheinfo", f"160000,{'1' * 40},lib")
    box.git("commit", "-qm", "A commit that nobody has")
    result = box.loopctl(*START)
    assert "not brought: lib (" in result.stderr
    assert "Filled" not in result.stdout


@pytest.mark.parametrize("sparse_one", ["repo", "mine"])
@pytest.mark.parametrize("stands_in", ["repo", "mine"])
def test_it_is_as_sparse_as_the_users_checkout(box_with_each_git, sparse_one, stands_in):
    box = box_with_each_git
    box.commit({"docs/a.md": ""})
    box.git("worktree", "add", "-q", box.root / "mine")
    box.git("sparse-checkout", "set", "--cone", "src", cwd=box.root / sparse_one)
    said = box.loopctl(*START, cwd=box.root / stands_in).stdout
    worktree = worktree_of(box, "x")
    assert (worktree / "docs").exists() == ("Sparse:" not in said) == (sparse_one != stands_in)
    assert box.git("status", "--porcelain", cwd=worktree) == ""


def test_ignored_things_that_work_needs_are_named_until_something_provides_them(box):
    box.commit({".gitignore": ".claude/\nnode_modules/\n.env\n"})
    write_files(box.repo, {"node_modules/a/b.js": "", ".env": "KEY=1"})
    assert "not in the worktree: node_modules, .env; see --setup" in box.loopctl(*START, "--dry-run").stderr
    assert box.loopctl(*START, "--dry-run", "--setup=true").stderr == ""
    box.commit({".worktreeinclude": ".env\n"})
    result = box.loopctl(*START)
    assert "Included: .env" in result.stdout
    assert "not in the worktree: node_modules;" in result.stderr


def test_worktreeinclude_takes_the_files_of_the_users_own_worktree_first(box):
    box.commit({".gitignore": ".claude/\n.env*\n", ".worktreeinclude": ".env*\n"})
    box.git("worktree", "add", "-q", mine := box.root / "mine")
    write_files(box.repo, {".env": "main", ".env.test": "main"})
    write_files(mine, {".env": "mine"})
    box.loopctl(*START, cwd=mine)
    assert [(worktree_of(box, "x") / name).read_text() for name in (".env", ".env.test")] == ["mine", "main"]
