"""Clones that share a remote. Each has a HOME of its own, which makes it another machine to loopctl."""

import copy
import json

from tests.support.loops import configure
from tests.support.sandbox import GIT_CONFIG, wait_for, write_files
from tests.support.tools import LOOPCTL

PREFIX = "refs/loopctl/shared/"
QUICK = {"checkpoint_seconds": 0.3, "publish_seconds": 0.3}
THREE_TASKS = "- [ ] one\n- [ ] two\n- [ ] three\n"


def with_remote(box, url=None, **settings):
    """Name a remote, by default a new path beside the repository, and return it."""
    url = url or box.root / "remote.git"
    configure(box, **QUICK | settings)
    box.loopctl("remote", "set", url)
    return url


def another_machine(box, name):
    """Return a sandbox whose repository is yet to be made. The first one ends its processes too."""
    other = copy.copy(box)
    other.home, other.repo = box.root / f"{name}-home", box.root / name
    other.env = box.env | {"HOME": str(other.home)}
    write_files(other.home, {".gitconfig": GIT_CONFIG})
    return other


def clone(box, name, url, *clone_options, source=None, **settings):
    other = another_machine(box, name)
    other.git("clone", "-q", *clone_options, source or url, other.repo, cwd=box.root)
    with_remote(other, url, **settings)
    return other


def start(box, agent, name, *arguments, plan=THREE_TASKS, **options):
    return box.loopctl(*start_arguments(box, agent, name, plan), *arguments, **options)


def start_until(box, agent, name, flag, *arguments, plan=THREE_TASKS, prefix=()):
    """Start a driver, and return it once the agent has made the flag."""
    driver = box.spawn(*prefix, LOOPCTL, *start_arguments(box, agent, name, plan), *arguments)
    wait_for(lambda: (agent.folder / flag).exists() or driver.poll() is not None)
    assert driver.poll() is None, driver.log.read_text()
    return driver


def start_arguments(box, agent, name, plan):
    write_files(box.root, {f"{name}.md": plan})
    return ("start", box.root / f"{name}.md", "--name", name, agent.flag)


def remote_git(box, bare, *arguments, **options):
    return box.git("--git-dir", bare, *arguments, cwd=box.root, **options)


def remote_refs(box, bare):
    return remote_git(box, bare, "for-each-ref", "--format=%(refname)", PREFIX).split()


def card_of(box, bare, name):
    """Read the loop's card with plain git."""
    [ref] = [ref for ref in remote_refs(box, bare) if ref.rpartition("-")[0] == PREFIX + name]
    return json.loads(remote_git(box, bare, "log", "-1", "--format=%b", ref)) | {"ref": ref}


def published_files(box, bare, name):
    """List the files of the worktree as the remote has it."""
    refs = [ref for ref in remote_refs(box, bare) if ref.rpartition("-")[0] == PREFIX + name]
    return remote_git(box, bare, "ls-tree", "-r", "--name-only", f"{refs[0]}^1^1^4").split("\n") if refs else []


def everything_in(box, bare):
    """Return the text of every object there, whether or not a ref reaches it."""
    return remote_git(box, bare, "cat-file", "--batch-all-objects", "--batch")
