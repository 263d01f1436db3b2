"""Folders that can't be written, read or removed stop neither `clean` nor `recover`."""

import json
import os

import pytest

from tests.support.loops import worktree_of
from tests.support.sandbox import write_files
from tests.support.tools import LOOPCTL
from tests.support.uncommitted_work import cli, cli_json, delete

NOBODY = 65534


def as_a_user(box, *arguments, **options):
    """Root ignores permissions, unless it gives up those powers."""
    powers = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"] if os.geteuid() == 0 else []
    return box.run(*powers, LOOPCTL, *arguments, **options)


def started(box, name):
    cli(box, "start", "Do", "--name", name, "--no-launch")
    write_files(worktree_of(box, name), {"new": "precious", ".claude/cache/deep/file": "ignored"})
    return worktree_of(box, name)


@pytest.mark.parametrize(
    "command",
    [
        "chmod -R a-w .",
        "chmod a-w .",
        "chmod 0 .claude/cache/deep .claude/cache",
        'chmod -R a-w "$(git rev-parse --git-dir)"',
    ],
)
def test_clean_removes_the_worktree_and_recover_brings_it_back(box, command):
    worktree = started(box, "x")
    box.run("sh", "-c", command, cwd=worktree)
    as_a_user(box, "clean", "x", "--yes")
    assert not list(box.repo.rglob("loopctl-tmp-*"))
    as_a_user(box, "recover", "loop/x")
    assert (worktree / "new").read_text() == "precious"


def test_removal_changes_nothing_that_a_link_points_to(box):
    worktree = started(box, "x")
    write_files(outside := box.root / "outside", {"file": "theirs"})
    outside.chmod(0o555)
    (worktree / "link").symlink_to(outside)
    worktree.chmod(0o555)
    as_a_user(box, "clean", "x", "--yes")
    assert (outside.stat().st_mode & 0o777, os.listdir(outside)) == (0o555, ["file"])


def test_another_users_files_are_named_and_never_in_the_way(box):
    if os.geteuid() != 0:
        pytest.skip("giving files to another user needs root")
    worktree = started(box, "x")
    os.chown(worktree / ".claude/cache/deep", NOBODY, NOBODY)
    complaint = as_a_user(box, "clean", "x", "--yes", expect=1).stderr
    [rest] = worktree.parent.iterdir()
    assert rest.name in complaint

    as_a_user(box, "recover", "loop/x")
    assert (worktree / "new").read_text() == "precious"

    os.chown(rest / ".claude/cache/deep", 0, 0)
    as_a_user(box, "clean", "--yes")
    assert not rest.exists()


def test_a_worktree_that_cannot_be_moved_stays_protected_and_the_rest_is_cleaned(box):
    worktree = box.add_worktree()
    write_files(worktree, {"new": "precious"})
    box.git("branch", "loop/merged")
    worktree.parent.chmod(0o555)
    assert "Permission denied" in as_a_user(box, "clean", "--yes", expect=1).stderr
    assert "loop/merged" not in box.git("branch")

    worktree.parent.chmod(0o755)
    delete(worktree)
    cli(box, "recover")
    assert (worktree / "new").read_text() == "precious"


def test_recover_all_goes_on_past_a_folder_that_it_cannot_write(box):
    blocked = box.add_worktree("a")
    box.git("worktree", "add", "-q", free := box.root / "z")
    delete(blocked)
    delete(free)
    blocked.parent.chmod(0o555)
    assert not json.loads(as_a_user(box, "recover", "--all", "--json", expect=1).stdout)["ok"]
    assert (free / "README.md").exists()
    assert cli_json(box, "recover", "--all")["ok"]


def test_recover_leaves_an_unreadable_worktree_as_it_is(box):
    worktree = started(box, "x")
    worktree.chmod(0)
    assert "chmod u+rwx" in as_a_user(box, "recover", "x", expect=1).stderr
    worktree.chmod(0o755)
    assert box.git("status", "--short", cwd=worktree) == "?? new"
