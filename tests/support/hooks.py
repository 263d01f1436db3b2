"""Loops to protect, and ways to fire the installed hooks."""

import json
import shlex

from loopctl.checkpoints.history import read_checkpoints
from loopctl.cli.main import run
from loopctl.hooks.failure_log import recent_failures
from loopctl.install.hook_commands import agent_commands
from loopctl.repository import find_repository
from tests.support.sandbox import write_files

STATE = ".claude/loop/state.yaml"


def loopctl(box, *arguments, expect=0):
    """In this process, which saves a start of Python."""
    assert run(["-C", str(box.repo), *arguments]) == expect


def add_loop(box, worktree=None, status="building"):
    """A loop on the branch loop/work, with one uncommitted file."""
    worktree = worktree or box.add_worktree()
    fields = {"session_name": "work", "status": status, "current_phase": "build", "cycle": 1, "max_cycles": 3}
    fields |= {"worktree_path": worktree, "worktree_branch": "loop/work", "project_type": "generic"}
    write_files(box.repo, {STATE: "".join(f"{key}: {value}\n" for key, value in fields.items())})
    write_files(worktree, {"draft.txt": "unsaved work\n"})
    return worktree


def fire(box, event, cwd=None, *, agent="claude", payload=None, env=None, shell="/bin/sh"):
    cwd = cwd or box.repo
    text = json.dumps({"session_id": "talk", "cwd": str(cwd)}) if payload is None else payload
    return box.run(shell, "-c", agent_commands(agent)[event], cwd=cwd, input=text, env=env)


def checkpointed(box, name):
    """The contents of that file in the newest checkpoints, read with plain git."""
    refs = box.git("for-each-ref", "--format=%(refname)", "refs/loopctl/").split()
    shown = (box.run("git", "show", f"{ref}{part}:{name}", expect=None) for ref in refs for part in ("", "^3"))
    return {result.stdout for result in shown if result.returncode == 0}


def saved_by(box, name):
    """Each content that this file has in a checkpoint, with the reason for the first checkpoint that has it."""
    repo = find_repository(str(box.repo))
    found = {}
    for checkpoint in reversed(read_checkpoints(repo)):
        shown = box.run("git", "show", f"{checkpoint.files}:{name}", expect=None)
        if shown.returncode == 0:
            found.setdefault(shown.stdout, checkpoint.reason)
    return found


def failures(box):
    return "\n".join(recent_failures(find_repository(str(box.repo))))


def count_python_starts(box):
    """Put a counter in front of the hooks' Python. Returns a function that reads it."""
    counter, starts = box.root / "counting-python", box.root / "python-starts"
    installation = box.repo / ".git/loopctl/installation"
    python = shlex.split(installation.read_text())[0].removeprefix("python=")
    counter.write_text(f'#!/bin/sh\necho >>{shlex.quote(str(starts))}\nexec {shlex.quote(python)} "$@"\n')
    counter.chmod(0o755)
    starts.touch()
    installation.write_text(f"{installation.read_text()}python={shlex.quote(str(counter))}\n")
    return lambda: len(starts.read_text())


def write_script(path, text):
    write_files(path.parent, {path.name: text})
    path.chmod(0o755)
