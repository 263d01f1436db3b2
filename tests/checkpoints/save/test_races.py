"""Saves beside each other, beside the user's git, and beside a program that keeps changing files."""

import itertools
import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from loopctl.checkpoints import history
from loopctl.checkpoints.save import snapshot
from loopctl.checkpoints.worktree_store import WorktreeStore
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import checkpoint, repo_of, saved_files


@contextmanager
def meanwhile(*actions):
    """Repeat each action, with a rising number, until the block ends. Any failure is the test's."""
    done = threading.Event()

    def repeat(action):
        for number in itertools.count():
            action(number)
            if done.is_set():
                return

    with ThreadPoolExecutor(len(actions)) as pool:
        running = [pool.submit(repeat, action) for action in actions]
        try:
            yield
        finally:
            done.set()
    for future in running:
        future.result()


def commit_beside_gc(box, worktree, number):
    """Commit as a user would, who tries again when gc removes the folder that git was about to write an object to."""
    name = f"committed/{number}"
    write_files(worktree, {name: "x"})
    for arguments in (("add", name), ("commit", "-qm", "change")):
        result = box.run("git", *arguments, cwd=worktree, expect=None)
        if "unable to create temporary file: No such file or directory" in result.stderr:
            result = box.run("git", *arguments, cwd=worktree, expect=None)
        assert result.returncode == 0, result.stderr


def test_sixteen_worktrees_save_beside_add_commit_and_gc(box_with_each_git):
    box = box_with_each_git
    worktrees = [box.add_worktree(str(number)) for number in range(16)]

    def save_often(worktree):
        for number in range(4):
            write_files(worktree, {"mine": f"{worktree.name} {number}"})
            loops = {worktree.name: {"state": str(worktree / "mine")}}
            saved = checkpoint(box, worktree, loops, keep_recent=1)
            assert box.git("show", f"{saved.id}^4:mine") == f"{worktree.name} {number}"

    def commit(number):
        commit_beside_gc(box, worktrees[0], number)

    with meanwhile(commit, lambda _: box.git("gc", "-q")), ThreadPoolExecutor(16) as pool:
        list(pool.map(save_often, worktrees))

    box.git("fsck", "--full", "--no-dangling")
    assert len(history.newest_times(repo_of(box))) == 16


def test_installed_hooks_in_sixteen_worktrees_beside_add_commit_and_gc(box):
    box.loopctl("install-hooks")
    settings = json.loads((box.repo / ".claude/settings.local.json").read_text())
    worktrees = [box.add_worktree(str(number)) for number in range(16)]

    def stop_often(worktree):
        for number in range(3):
            write_files(worktree, {"mine": f"{worktree.name} {number}"})
            payload = json.dumps({"session_id": worktree.name, "cwd": str(worktree)})
            box.run("sh", "-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"], cwd=worktree, input=payload)

    def commit(number):
        commit_beside_gc(box, worktrees[number % 16], number)

    with meanwhile(commit, lambda _: box.git("gc", "-q")), ThreadPoolExecutor(16) as pool:
        list(pool.map(stop_often, worktrees))

    box.git("fsck", "--full", "--no-dangling")
    for worktree in worktrees:
        newest = history.newest(WorktreeStore(repo_of(box), str(worktree)))
        assert box.git("show", f"{newest.files}:mine") == f"{worktree.name} 2"


@pytest.mark.parametrize("content", ["plain\n", "converted by git\r\n"])
def test_a_save_whose_objects_git_cannot_put_in_place_is_whole_or_fails(box_with_each_git, content):
    """gc removes an empty folder of `objects` just as git moves an object there. A dead link does so every time."""
    box = box_with_each_git
    box.commit({".gitattributes": "new text\n"})
    write_files(box.repo, {"new": content})
    blob = box.git("hash-object", "new")
    box.git("gc", "-q")
    vanished_folder = box.repo / ".git/objects" / blob[:2]
    vanished_folder.symlink_to("nowhere")

    result = box.loopctl("checkpoint", expect=None)

    vanished_folder.unlink()
    box.git("fsck", "--full", "--no-dangling")
    newest = history.newest(WorktreeStore(repo_of(box), str(box.repo)))
    assert (result.returncode == 0) == (newest is not None)
    assert box.git("show", f"{checkpoint(box, box.repo).id}^4:new") == content.rstrip()


def test_a_gc_that_packs_an_object_as_the_save_looks_at_it(box, monkeypatch):
    box.commit({"original": "the same content"})
    write_files(box.repo, {"copy": "the same content"})
    blob = box.git("hash-object", "copy")
    getsize = os.path.getsize

    def pack_first(path):
        if path.endswith(blob[2:]):
            box.git("gc", "-q")
        return getsize(path)

    monkeypatch.setattr(os.path, "getsize", pack_first)
    assert "copy" in saved_files(box, checkpoint(box, box.repo))
    assert not (box.repo / ".git/objects" / blob[:2] / blob[2:]).exists()


def test_simultaneous_saves_of_one_worktree_make_one_checkpoint(box):
    write_files(box.repo, {"new": "x"})
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: checkpoint(box, box.repo), range(8)))
    assert sum(saved.created for saved in results) == len({saved.id for saved in results}) == 1


def test_files_that_change_or_vanish_during_a_save(box):
    def churn(number):
        shutil.rmtree(box.repo / "churn", ignore_errors=True)
        write_files(box.repo, {f"churn/{n}": f"{number}\r\n" * (n % 2) + "x" * 5000 for n in range(10)})
        write_files(box.repo, {"README.md": "y" * (number % 9000)})

    with meanwhile(churn):
        for number in range(25):
            write_files(box.repo, {"steady": str(number)})
            assert box.git("show", f"{checkpoint(box, box.repo).id}^4:steady") == str(number)

    saved = checkpoint(box, box.repo)
    box.git("add", "-A")
    assert box.git("rev-parse", f"{saved.id}^4^{{tree}}") == box.git("write-tree")
    box.git("fsck", "--full", "--no-dangling")


def test_a_commit_between_reading_and_writing_leaves_the_checkpoint_consistent(box, monkeypatch):
    write_files(box.repo, {"new": "x"})
    sparse_mode = snapshot.sparse.sparse_mode

    def commit_once(git):
        if not os.path.exists(box.repo / "committed"):
            box.commit({"committed": "x"})
        return sparse_mode(git)

    monkeypatch.setattr(snapshot.sparse, "sparse_mode", commit_once)
    saved = checkpoint(box, box.repo)
    assert box.git("rev-parse", f"{saved.id}^1") == box.git("rev-parse", "HEAD^")
    assert box.git("diff", "--name-only", f"{saved.id}^1", f"{saved.id}^4") == "new"
    assert {"new", "committed"} <= saved_files(box, checkpoint(box, box.repo))
