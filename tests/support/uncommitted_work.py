"""Uncommitted work of every kind, and ways to lose it, get it back and compare it."""

import contextlib
import io
import json
import os
import shutil
import time
from types import SimpleNamespace

from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.save import save
from loopctl.cli.main import run
from loopctl.config import Config
from loopctl.git.program import run_git
from loopctl.repository import find_repository
from tests.support.sandbox import read_tree, write_files

_TRUE_TIME = time.time
TRACKED = {name: f"{name}\n" for name in ("staged", "unstaged", "both", "deleted", "removed", "old-name", "mode")}


def make_work(box, worktree):
    """Commit some files, then leave one uncommitted change of every kind."""
    box.commit(TRACKED, cwd=worktree)
    write_files(worktree, {"staged": "new\n", "both": "first\n", "added": "added\n", "intended": "later\n"})
    box.git("add", "staged", "both", "added", cwd=worktree)
    box.git("add", "-N", "intended", cwd=worktree)
    box.git("mv", "old-name", "new-name", cwd=worktree)
    box.git("rm", "-q", "removed", cwd=worktree)
    write_files(worktree, {"unstaged": "new\n", "both": "second\n", "new/deep/file": "x", "binary": b"\0\r\n\xff"})
    write_files(worktree, {"run.sh": "#!/bin/sh\n"})
    for name in ("run.sh", "mode"):
        (worktree / name).chmod(0o755)
    (worktree / "link").symlink_to("nowhere")
    (worktree / "deleted").unlink()


def state_of(box, worktree):
    """Return all that a user can see of a worktree."""
    status = os.fsdecode(run_git(str(worktree), "status", "--porcelain=v2", "--branch", "-z", "-uall"))
    return {"files": read_tree(worktree), "status": status.split("\0")}


def every_file(box):
    """Return something that changes if anything at all is written in the sandbox."""
    found = {}
    for parent, _, names in os.walk(box.root):
        for name in names:
            path = os.path.join(parent, name)
            state = os.lstat(path)
            # git may freshen the mtime of an object that it finds.
            modified = None if "/objects/" in path else state.st_mtime_ns
            found[path] = (modified, state.st_size, state.st_ino)
    return found


def repo_of(box):
    return find_repository(str(box.repo))


def config_with(**settings):
    config = Config()
    vars(config).update(settings)
    return config


def checkpoint(box, worktree, loops=None, **settings):
    return save(repo_of(box), config_with(**settings), str(worktree), Occasion("test"), find_loops=lambda: loops or {})


def agent_runs(box, worktree, command, *, saves_after=True, **settings):
    """Run a shell command between the saves that an agent's hooks make. Return the checkpoint from before it."""
    config = config_with(**settings)
    before = save(repo_of(box), config, str(worktree), Occasion("command hook", command=command))
    box.run("sh", "-c", command, cwd=worktree)
    if saves_after:
        save(repo_of(box), config, str(worktree), Occasion("tool hook"))
    return before


def saved_files(box, saved):
    return set(box.git("ls-tree", "-r", "-z", "--name-only", f"{saved.id}^4").split("\0")[:-1])


def shift_clock(monkeypatch, seconds):
    """Only this process sees it, so files keep their true times."""
    now, shifted_now = _TRUE_TIME(), time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: _TRUE_TIME() + shifted_now - now)
    monkeypatch.setattr(time, "time_ns", lambda: int(time.time() * 10**9))


def delete(worktree):
    shutil.rmtree(worktree)


def destroy(box, worktree, branch="loop/work"):
    """Leave nothing but what loopctl keeps."""
    delete(worktree)
    box.git("worktree", "prune")
    if branch:
        box.git("branch", "-D", branch)
    box.git("reflog", "expire", "--expire=now", "--all")
    box.git("gc", "-q", "--prune=now")


def cli(box, *arguments, cwd=None, expect=0):
    """Run a command in this process, which is several times faster than starting loopctl."""
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with contextlib.chdir(cwd or box.repo), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = run([str(argument) for argument in arguments])
    result = SimpleNamespace(stdout=os.fsdecode(out.buffer.getvalue()), stderr=os.fsdecode(err.buffer.getvalue()))
    assert code == expect, result.stdout + result.stderr
    return result


def cli_json(box, command, *arguments, **options):
    return json.loads(cli(box, command, "--json", *arguments, **options).stdout)


def recover(box, *arguments, damage, **options):
    """Recover and return the receipt, proving that the dry run and a second recovery change nothing."""
    before = every_file(box)
    assert cli_json(box, "recover", "--dry-run", *arguments, **options)["worktrees"][0]["damage"] == damage[0]
    assert every_file(box) == before
    [receipt] = cli_json(box, "recover", *arguments, **options)["worktrees"]
    assert receipt["damage"] == damage
    before = every_file(box)
    assert not any(again["changed"] for again in cli_json(box, "recover", receipt["path"], **options)["worktrees"])
    assert every_file(box) == before
    assert not list(box.root.rglob("*loopctl-tmp*"))
    box.git("fsck", "--no-dangling", **options)
    return receipt
