"""Copy the ignored files that `.worktreeinclude` names from the main checkout into a new worktree."""

import os
import shutil

from loopctl.git.plumbing import Git, join_fields, split_fields
from loopctl.git.relative_paths import prefixes
from loopctl.repository import Repository


def copy_included(repo: Repository, folder: str) -> list[str]:
    """Copy the files, replacing nothing and writing through no link. Return the paths that were copied."""
    copied = []
    for path in _included_paths(repo):
        if not _is_free(folder, path):
            continue
        target = os.path.join(folder, path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        try:
            shutil.copy2(os.path.join(repo.root, path), target, follow_symlinks=False)
        except (FileNotFoundError, PermissionError):
            continue
        copied.append(path)
    return copied


def _included_paths(repo: Repository) -> list[str]:
    """Return the main checkout's files that `.worktreeinclude` names and that git also ignores."""
    patterns = os.path.join(repo.root, ".worktreeinclude")
    if repo.bare or not os.path.isfile(patterns):
        return []
    git = Git(repo.common_dir, repo.root)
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
