"""Hosts that refuse things, and loops to send to them."""

from tests.support.clones import remote_git, start
from tests.support.loops import COMMIT, ScriptedAgent, worktree_of
from tests.support.sandbox import write_files


def bare_repository(box, name="host.git"):
    box.git("init", "-q", "--bare", box.root / name)
    return box.root / name


def write_program(path, script):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)
    return path


def refuse(bare, condition):
    """The condition is shell, and sees $ref, $old and $new. $none is the ID of no commit."""
    script = f"ref=$1 old=$2 new=$3 none={'0' * 40}\nif {condition}; then echo 'not on this host'; exit 1; fi"
    return write_program(bare / "hooks/update", script)


def all_refs(box, bare):
    return remote_git(box, bare, "for-each-ref", "--format=%(refname)").split()


def unstarted_loop(box, name="auth"):
    """It has a worktree with a draft in it, and no agent has had a turn."""
    agent = ScriptedAgent(box, {"task": COMMIT})
    start(box, agent, name, "--no-launch")
    write_files(worktree_of(box, name), {"draft.txt": "draft\n"})
    return agent
