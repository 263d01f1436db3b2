"""Make a nested repository's git dir anew, from a checkpoint's copy and from what else has its commits."""

import os
import shutil
from contextlib import suppress

from loopctl.checkpoints.nested_copy import NestedCopy
from loopctl.checkpoints.nested_history import add_packs, write_connected_refs
from loopctl.errors import LoopctlError
from loopctl.git.objects import is_connected
from loopctl.git.plumbing import Git, as_lines
from loopctl.git.program import GitError, GitProcess, clean_environment
from loopctl.git.refs import list_refs
from loopctl.system.atomic_files import DRAFT_SUFFIX, write_atomic
from loopctl.system.folder_removal import remove_tree

_FETCH_SECONDS = 120


def build_git_dir(outer: Git, git_dir: str, copy: NestedCopy, donor: str) -> None:
    """Build it under another name first, so that half of one is never taken for one that survived.

    `donor` is the git dir of another clone of the same repository, or "". It is only read.
    """
    draft = git_dir + DRAFT_SUFFIX
    if os.path.lexists(draft):
        remove_tree(draft)
    os.makedirs(draft)
    try:
        git = _initialise(draft, copy, donor)
        add_packs(outer, git, copy.packs)
        if not _has_history(git, copy):
            fetch_what_is_published(git)
        if not _has_history(git, copy):
            raise LoopctlError("neither the main checkout nor a remote has the commits that it builds on")
        _write_refs(git, copy)
    except BaseException:
        remove_tree(draft)
        raise
    os.rename(draft, git_dir)


def _initialise(git_dir: str, copy: NestedCopy, donor: str) -> Git:
    git = Git(git_dir)
    if donor and copy.needs_remote:
        _clone_objects(donor, git)
    else:
        git.run("init", "--quiet", "--bare", f"--object-format={copy.object_format}")
    if copy.shallow:
        write_atomic(os.path.join(git_dir, "shallow"), f"{copy.shallow}\n".encode())
    for key, value in copy.settings:
        git.run("config", "--add", "--", key, value)
    git.run("config", "core.logAllRefUpdates", "true")
    return git


def _clone_objects(donor: str, git: Git) -> None:
    """Take the donor's objects, as hard links where that is possible, and nothing else of it."""
    # The remote is named by a setting, because git 2.34 refuses --origin beside --mirror.
    settings = ("-c", "protocol.file.allow=always", "-c", "clone.defaultRemoteName=origin")
    cloning = (*settings, "clone", "--quiet", "--mirror", "--", donor, ".")
    GitProcess(git.git_dir, cloning, {**clean_environment(), "LOOPCTL_RECOVERING": "1"}).finish()
    git.run("config", "--remove-section", "remote.origin")
    git.run("update-ref", "--stdin", input=as_lines([f"delete {ref}" for ref in list_refs(git)]))
    _link_lfs_content(donor, git.git_dir)


def _link_lfs_content(donor: str, git_dir: str) -> None:
    source = os.path.join(donor, "lfs", "objects")
    # LFS downloads whatever can't be linked.
    with suppress(OSError):
        shutil.copytree(source, os.path.join(git_dir, "lfs", "objects"), copy_function=os.link)


def _has_history(git: Git, copy: NestedCopy) -> bool:
    """Tell whether the commits that matter are there with all their ancestors."""
    needed = [commit for commit in (copy.head, copy.checkpoint) if commit]
    return is_connected(git, needed)


def fetch_what_is_published(git: Git) -> None:
    with suppress(GitError):
        fetching = git.using(GIT_ASKPASS="").start(
            "fetch", "--quiet", "--all", "--no-auto-gc", "--recurse-submodules=no"
        )
        fetching.finish(seconds=_FETCH_SECONDS)


def _write_refs(git: Git, copy: NestedCopy) -> None:
    """A ref whose commits are not all there is left out. It is one that only a remote has."""
    refs = dict(copy.refs)
    if copy.checkpoint:
        refs[copy.checkpoint_ref] = copy.checkpoint
    write_connected_refs(git, refs)
    for stash in reversed(copy.stashes):
        if is_connected(git, [stash]):
            subject = git.text("log", "-1", "--format=%s", stash)
            git.run("update-ref", "--create-reflog", "-m", subject or "stash", "refs/stash", stash)
    if copy.branch:
        git.run("symbolic-ref", "HEAD", f"refs/heads/{copy.branch}")
    else:
        git.run("update-ref", "--no-deref", "HEAD", copy.head)
    git.run("config", "core.bare", "false")
