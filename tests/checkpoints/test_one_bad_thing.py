"""One file that can't be saved or written is named, and costs none of the others."""

import mmap
import os
import time

import pytest

from loopctl.checkpoints.save import blobs
from tests.support.loops import worktree_of
from tests.support.sandbox import write_files
from tests.support.tools import conda_tool
from tests.support.uncommitted_work import checkpoint, cli, cli_json, delete, destroy, saved_files, shift_clock

MIB = 2**20


def unfinished_files(box):
    return list((box.repo / ".git/objects").rglob("tmp_*")) + list((box.repo / ".git").glob("fast_import_crash*"))


def lose_object(box, revision):
    object_id = box.git("rev-parse", revision)
    (box.repo / ".git/objects" / object_id[:2] / object_id[2:]).unlink()


@pytest.fixture
def with_lfs(box):
    box.install(conda_tool("git-lfs"))
    box.git("lfs", "install")
    box.commit({".gitattributes": "*.bin filter=lfs -text\n", "kept.bin": "kept", "edited.bin": "old"})
    cli(box, "start", "Work", "--name", "work", "--no-launch")
    write_files(worktree_of(box, "work"), {"new.bin": "precious", "edited.bin": "edited", "README.md": "edited\n"})
    time.sleep(0.05)
    return box


def lose_lfs_content(box, *contents):
    for file in (box.repo / ".git/lfs/objects").glob("*/*/*"):
        if file.read_text() in contents:
            file.unlink()


@pytest.mark.parametrize(("size", "why"), [(200 * MIB, "too large for an automatic save"), (40 * 2**30, "2 GiB")])
def test_a_huge_tracked_file(box, size, why):
    box.commit({"data.db": "small"})
    os.truncate(box.repo / "data.db", size)
    write_files(box.repo, {"README.md": "edited\n"})
    saved = checkpoint(box, box.repo)
    [(path, reason)] = saved.left_out
    assert (path, why in reason) == ("data.db", True)
    assert box.git("show", f"{saved.id}:README.md") == "edited"


def test_restoring_a_file_that_the_checkpoint_left_out_is_a_failure(box):
    write_files(box.repo, {".env": "KEY=1"})
    checkpoint(box, box.repo)
    assert "Not restored: .env (looks like a secret)" in cli(box, "restore", "--", ".env", expect=1).stderr


def test_a_filter_that_hangs_on_a_large_file(box, monkeypatch):
    monkeypatch.setattr(blobs, "_ROUTINE_SECONDS", 3)
    box.git("config", "filter.slow.clean", "sleep 20")
    write_files(box.repo, {".gitattributes": "*.big filter=slow\n", "a.big": "x" * 2 * MIB, "crlf": "a\r\n"})
    saved = checkpoint(box, box.repo)
    assert [(path, "too long" in why) for path, why in saved.left_out] == [("a.big", True)]
    assert "crlf" in saved_files(box, saved)
    assert unfinished_files(box) == []


def test_a_save_that_is_called_off_leaves_no_temporary_pack(box, monkeypatch):
    def give_up(*_):
        time.sleep(0.2)
        raise KeyboardInterrupt

    monkeypatch.setattr("loopctl.checkpoints.save.write_commit.commits_needed", give_up)
    cli(box, "checkpoint", expect=130)
    assert unfinished_files(box) == []


def test_a_staged_file_whose_content_git_has_lost(box):
    write_files(box.repo, {"staged": "work\n", "other": "work too\n"})
    time.sleep(1.1)
    box.git("add", "staged")
    lose_object(box, ":staged")
    saved = checkpoint(box, box.repo)
    assert saved.left_out == [("staged as staged", "git has lost its content")]
    assert box.git("show", f"{saved.id}^4:staged", f"{saved.id}^4:other") == "work\nwork too"


@pytest.mark.parametrize("command", ["recover", "restore"])
def test_a_checkpoint_that_has_lost_an_object(box, command):
    worktree = box.add_worktree()
    write_files(worktree, {"README.md": "lost\n", "a": "first\n", "z": "last\n"})
    saved = checkpoint(box, worktree)
    box.run("sh", "-c", "git reset -q --hard; git clean -qfd", cwd=worktree)
    lose_object(box, f"{saved.id}:README.md")
    if command == "recover":
        delete(worktree)
        said = cli(box, "recover").stdout
    else:
        said = cli(box, "restore", saved.id, expect=1).stderr
    assert "README.md" in said
    assert [(worktree / name).read_text() for name in ("README.md", "a", "z")] == ["hello\n", "first\n", "last\n"]


def test_a_checkpoint_that_has_lost_an_object_is_made_again_on_request(box):
    write_files(box.repo, {"new": "work\n"})
    lose_object(box, f"{checkpoint(box, box.repo).id}^4:new")
    assert box.git("show", f"{cli_json(box, 'checkpoint')['id']}^4:new") == "work"


def test_a_name_that_the_file_system_refuses(box):
    blob = box.git("hash-object", "-w", "--stdin", input="x")
    worktree = box.add_worktree()
    box.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{'n' * 300}", cwd=worktree)
    write_files(worktree, {"new": "work\n"})
    checkpoint(box, worktree)
    delete(worktree)
    assert "n" * 300 in cli(box, "recover").stdout
    assert (worktree / "new").read_text() == "work\n"


def test_a_save_after_lfs_prune_stores_the_file_again(with_lfs):
    box, worktree = with_lfs, worktree_of(with_lfs, "work")
    checkpoint(box, worktree)
    lose_lfs_content(box, "precious")
    checkpoint(box, worktree)
    destroy(box, worktree)
    cli(box, "recover", "work")
    assert (worktree / "new.bin").read_text() == "precious"


@pytest.mark.parametrize("lose", [lambda box, worktree: delete(worktree), destroy], ids=["deleted", "pruned too"])
def test_lost_lfs_content_is_named_and_the_rest_is_recovered(with_lfs, lose):
    box, worktree = with_lfs, worktree_of(with_lfs, "work")
    checkpoint(box, worktree)
    lose(box, worktree)
    lose_lfs_content(box, "precious", "kept")
    [receipt] = cli_json(box, "recover", "work")["worktrees"]
    assert {"new.bin", "kept.bin"} <= {loss["what"] for loss in receipt["not_restored"]}
    assert box.git("status", "--short", cwd=worktree) == " M README.md\n M edited.bin"
    assert (worktree / "edited.bin").read_text() == "edited"


@pytest.mark.parametrize("is_tracked", [True, False])
def test_a_write_through_mmap_is_saved_before_the_worktree_is_removed(box, is_tracked):
    cli(box, "start", "Work", "--name", "work", "--no-launch")
    worktree = worktree_of(box, "work")
    write_files(worktree, {"db": "..."})
    with (worktree / "db").open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:] = b"old"
        time.sleep(1.1)
        if is_tracked:
            box.git("add", "db", cwd=worktree)
        checkpoint(box, worktree)
        memory[:] = b"new"
    if not is_tracked:
        assert box.git("show", f"{checkpoint(box, worktree).id}^4:db") == "new"
    cli(box, "clean", "work", "--yes")
    cli(box, "recover", "loop/work")
    assert (worktree / "db").read_text() == "new"


def test_restore_works_when_the_clock_is_behind_the_files(box, monkeypatch):
    write_files(box.repo, {"README.md": "good\n"})
    saved = checkpoint(box, box.repo)
    write_files(box.repo, {"README.md": "bad\n"})
    shift_clock(monkeypatch, -300)
    cli(box, "restore", saved.id)
    assert (box.repo / "README.md").read_text() == "good\n"
