"""Keep the commits of a worktree's submodules and nested repositories, which would go with the worktree.

A checkpoint's copy of them expires, and has limits. A merged branch may point at such a commit for good.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from loopctl.checkpoints.stored_format import KEPT_REFS
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.admin_files import git_dir_of
from loopctl.git.plumbing import Git, as_lines
from loopctl.git.program import GitError
from loopctl.git.refs import stash_commits
from loopctl.repository import Repository


@dataclass(frozen=True)
class OnlyCopy:
    """A repository in the worktree that has commits which no remote has."""

    name: str
    git_dir: str
    kept_in: str
    """The git dir of the same submodule in the main checkout, or else a new folder in loopctl's archive."""


def only_copies(repo: Repository, worktree: str) -> list[OnlyCopy]:
    """Find them by their git dirs, so that those in ignored folders and those with no files left count too."""
    store = WorktreeStore(repo, worktree)
    admin = repo.linked_worktrees().get(store.path)
    found = []
    for git_dir in _git_dirs_below(os.path.join(admin, "modules")) if admin else []:
        name = os.path.relpath(git_dir, os.path.join(admin or "", "modules"))
        namesake = os.path.join(repo.common_dir, "modules", name)
        found.append(OnlyCopy(name, git_dir, namesake if _is_git_dir(namesake) else _place_in_archive(store, name)))
    if git_dir_of(repo, store.path):
        for git_dir in _git_dirs_below(store.path):
            name = os.path.relpath(git_dir, store.path).removesuffix("/.git")
            found.append(OnlyCopy(name, git_dir, _place_in_archive(store, name)))
    return [copy for copy in found if _has_own_commits(_git_for(copy.git_dir))]


def keep_commits(repo: Repository, worktree: str) -> None:
    """Raises unless every such commit is now outside the worktree too."""
    for copy in only_copies(repo, worktree):
        if _is_git_dir(copy.kept_in):
            _fetch_into_namesake(copy, WorktreeStore(repo, worktree).key)
        else:
            _archive(copy)


def _fetch_into_namesake(copy: OnlyCopy, worktree_key: str) -> None:
    """Refs are named for their commits, so that a later worktree at the same path replaces none."""
    refspecs = [f"{commit}:{KEPT_REFS}{worktree_key}/{commit}" for commit in _own_tips(_git_for(copy.git_dir))]
    settings = ("-c", "protocol.file.allow=always", "-c", "protocol.version=2", "-c", "fetch.prune=false")
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no")
    target = _git_for(copy.kept_in)
    target.run(*settings, "fetch", *options, "--update-shallow", "--stdin", copy.git_dir, input=as_lines(refspecs))
    lfs_content = os.path.join(copy.git_dir, "lfs", "objects")
    if os.path.isdir(lfs_content):
        shutil.copytree(lfs_content, os.path.join(copy.kept_in, "lfs", "objects"), dirs_exist_ok=True)


def _archive(copy: OnlyCopy) -> None:
    """Copy the git dir, as a bare repository. The original stays for now, since a kill may leave the worktree."""
    draft = f"{copy.kept_in}.unfinished"
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(copy.git_dir, draft, symlinks=True, ignore=_not_needed_in(copy.git_dir))
    git = _git_for(draft)
    with suppress(GitError):  # Only a submodule has this setting.
        git.run("config", "--unset", "core.worktree")
    git.run("config", "core.bare", "true")
    os.rename(draft, copy.kept_in)


def _not_needed_in(git_dir: str) -> Callable[[str, list[str]], list[str]]:
    """Submodules have their own turn, and loopctl's folder holds only caches."""
    return lambda folder, _names: ["modules", "loopctl"] if folder == git_dir else []


def _place_in_archive(store: WorktreeStore, name: str) -> str:
    stem = store.repo.data("archive", "repositories", store.key, name)
    place = f"{stem}.git"
    number = 1
    while os.path.lexists(place):
        number += 1
        place = f"{stem}.{number}.git"
    return place


def _git_for(git_dir: str) -> Git:
    """A submodule's config names its folder, and git refuses to start where that is gone unless it gets another."""
    return Git(git_dir, work_tree=git_dir)


def _own_tips(git: Git) -> list[str]:
    tips = git.text("rev-parse", "--branches", "--tags").split()
    head = git.commit_of("HEAD")
    commits = git.resolve([f"{tip}^{{commit}}" for tip in (*tips, head, *stash_commits(git)) if tip])
    unpublished = git.text("rev-list", "--stdin", "--not", "--remotes", input=as_lines(list(filter(None, commits))))
    return sorted(set(unpublished.split()).intersection(commits))


def _has_own_commits(git: Git) -> bool:
    try:
        return bool(_own_tips(git))
    except GitError:
        return True  # A damaged repository may still be mended.


def _git_dirs_below(top: str) -> list[str]:
    found = []
    for parent, folders, _ in os.walk(top):
        if parent != top and _is_git_dir(parent):
            found.append(parent)
            folders[:] = ["modules"] if "modules" in folders else []
    return sorted(found)


def _is_git_dir(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "HEAD")) and os.path.isdir(os.path.join(folder, "objects"))
