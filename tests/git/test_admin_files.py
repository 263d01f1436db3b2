"""Branches are read from git's files rightly while a gc moves them into `packed-refs`."""

import pytest

from loopctl.git import admin_files
from loopctl.worktrees.diagnose.branches import has_tip
from tests.support.uncommitted_work import repo_of


@pytest.fixture
def packed_while_read(box, monkeypatch):
    """The branch `work`, whose own file goes just before it is read."""
    box.git("branch", "work")
    read_small = admin_files.read_small

    def pack_first(*parts):
        if parts[-1].endswith("refs/heads/work"):
            box.git("pack-refs", "--all")
        return read_small(*parts)

    monkeypatch.setattr(admin_files, "read_small", pack_first)
    yield
    assert not (box.repo / ".git/refs/heads/work").exists()


def test_a_branch_that_is_being_packed_is_listed_with_its_tip(box, packed_while_read):
    assert admin_files.local_branches(repo_of(box))["work"] == box.git("rev-parse", "work")


def test_a_branch_that_is_being_packed_is_not_taken_for_damaged(box, packed_while_read):
    assert has_tip(repo_of(box), "work")
