"""Copy the ignored files that `.worktreeinclude` names from the user's checkouts into a new worktree."""

import os
import shutil
from typing import NamedTuple

from loopctl.git.plumbing import Git, join_fields, split_fields
from loopctl.git.relative_paths import prefixes
from loopctl.repository import Repository
from loopctl.worktrees.furnish.ignore_rules import ignored_among, is_ignore_file
from loopctl.worktrees.furnish.users_checkout import checkout_git


class Included(NamedTuple):
    copied: list[str]
    not_ignored: list[str]
    """The files that were left out, since the worktree's rules would let them be committed."""


def copy_included(git: Git, sources: dict[str, str]) -> Included:
    """Copy what `included_files` gave into git's work tree, replacing nothing and writing through no link."""
    folder = git.work_tree
    lacking = [path for path in sources if _is_free(folder, path)]
    # An ignore file may be what ignores itself and the files beside it.
    copied = _copy(folder, {path: sources[path] for path in lacking if is_ignore_file(path)})
    others = [path for path in lacking if not is_ignore_file(path)]
    ignored = ignored_among(git, others)
    copied += _copy(folder, {path: sources[path] for path in others if path in ignored})
    return Included(copied, [path for path in others if path not in ignored])


def _copy(folder: str, sources: dict[str, str]) -> list[str]:
    copied = []
    for path, source in sources.items():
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
