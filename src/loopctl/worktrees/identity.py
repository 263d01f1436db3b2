"""Tell a worktree from a later one at the same path."""

import os

from loopctl.repository import Repository


def worktree_identity(repo: Repository, path: str) -> str:
    """Return a text that changes when the worktree is made anew, and is empty while it is gone."""
    link = os.path.join(path, ".git")
    try:
        return "main" if os.path.isdir(link) else str(os.stat(link).st_mtime_ns)
    except OSError:
        return ""


def is_same_worktree(repo: Repository, path: str, identity: str) -> bool:
    return worktree_identity(repo, path) == identity
