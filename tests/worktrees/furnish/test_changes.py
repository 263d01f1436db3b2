"""`start --with-changes` brings the user's uncommitted work, and leaves their checkout as it is."""

import pytest

from tests.support.loops import add_ralph, worktree_of
from tests.support.sandbox import read_tree, write_files
from tests.support.uncommitted_work import make_work, state_of

START = ("start", "Do", "--name=x", "--no-launch", "--with-changes")


@pytest.mark.parametrize("is_linked", [False, True])
def test_all_of_it_comes_along(box, is_linked):
    mine = box.add_worktree("mine") if is_linked else box.repo
    make_work(box, mine)
    before, files = state_of(box, mine), read_tree(mine, skip=(".git", ".claude"))
    result = box.loopctl(*START, cwd=mine)
    worktree = worktree_of(box, "x")
    assert read_tree(worktree) == files == read_tree(mine, skip=(".git", ".claude"))
    for listing in (("status", "--porcelain"), ("ls-files", "--stage")):
        assert box.git(*listing, cwd=worktree) == box.git(*listing, cwd=mine)
    assert state_of(box, mine)["status"] == before["status"]
    assert "Left behind" not in result.stderr


def test_what_cannot_come_is_named(box):
    box.commit({".gitignore": ""})
    write_files(box.repo, {".env": "KEY=1", "new.txt": ""})
    box.git("init", "-q", "nested")
    add_ralph(box.repo)
    result = box.loopctl(*START)
    assert "not brought: .env (looks like a secret)" in result.stderr
    assert "not brought: nested/" in result.stderr
    assert box.git("status", "--porcelain", cwd=worktree_of(box, "x")) == "?? new.txt"


def test_it_is_merged_onto_another_base(box):
    box.commit({"list": "a\n\n\n\nz\n"})
    box.commit({"list": "A\n\n\n\nz\n", "later": ""})
    write_files(box.repo, {"list": "A\n\n\n\nZ\n"})
    box.loopctl(*START, "--base=HEAD~")
    assert (worktree_of(box, "x") / "list").read_text() == "a\n\n\n\nZ\n"


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_a_conflict_with_the_base_is_refused_before_anything_is_made(box, flags):
    box.commit({"README.md": "committed\n"})
    write_files(box.repo, {"README.md": "edited\n"})
    assert "conflicts in README.md" in box.loopctl(*START, "--base=HEAD~", *flags, expect=1).stderr
    assert box.git("branch") == "* main"


def test_an_unresolved_merge_is_refused(box):
    box.git("branch", "other")
    box.commit({"README.md": "ours\n"})
    box.git("switch", "-q", "other")
    box.commit({"README.md": "theirs\n"})
    box.git("merge", "main", expect=1)
    assert "unresolved conflict in README.md" in box.loopctl(*START, expect=1).stderr
