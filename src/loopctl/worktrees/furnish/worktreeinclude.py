"""Copy the ignored files that `.worktreeinclude` names from the user's checkouts into a new worktree."""

import os
import shutil

from loopctl.git.plumbing import Git, join_fields, split_fields
from loopctl.git.relative_paths import prefixes
from loopctl.repository import Repository
from loopctl.worktrees.furnish.users_checkout import checkout_git


def copy_included(repo: Repository, folder: str, users_top: str) -> list[str]:
    """Copy the files, replacing nothing and writing through no link. Return the paths that were copied."""
    copied = []
    for path, source in included_files(repo, users_top).items():
        if not _is_free(folder, path):
            continue
        target = os.path.join(folder, path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        try:
            shutil.copy2(source, target, follow_symlinks=False)
        except (FileNotFoundError, PermissionError):
            continue
        copied.append(path)
    return copied


def included_files(repo: Repository, users_top: str) -> dict[str, str]:
    """Map each path to the file that it is copied from: that of the user's checkout, or else of the main one."""
    sources: dict[str, str] = {}
    for top in dict.fromkeys((repo.root, users_top)):
        patterns = os.path.join(top, ".worktreeinclude")
        if not os.path.isfile(patterns):
            patterns = os.path.join(repo.root, ".worktreeinclude")
        git = checkout_git(repo, top) if os.path.isfile(patterns) else None
        if git:
            sources |= {path: os.path.join(top, path) for path in _included_paths(git, patterns)}
    return sources


def _included_paths(git: Git, patterns: str) -> list[str]:
    """Return the checkout's files that the patterns name and that git also ignores."""
    named = git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
    files = [f"./{path}" for path in named if not path.endswith("/")]
    ignored = git.start("check-ignore", "-z", "--stdin").finish(join_fields(files), check=False)
    return [path.removeprefix("./") for path in split_fields(ignored)]


def _is_free(folder: str, path: str) -> bool:
    """Say whether nothing is at the path, and no link or file is on the way to it."""
    *parents, target = [os.path.join(folder, prefix) for prefix in prefixes(path)]
    if os.path.lexists(target):
        return False
    return not any(os.path.islink(parent) or os.path.isfile(parent) for parent in parents)
