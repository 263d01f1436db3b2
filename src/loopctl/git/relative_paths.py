"""Paths as git spells them: from the top of a worktree, with slashes."""

import os


def prefixes(path: str) -> list[str]:
    """Return a, a/b and a/b/c for a/b/c."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]


def is_file_at(top: str, path: str) -> bool:
    """Tell whether a file or link is there, and is reached through real folders only."""
    *folders, file = (os.path.join(top, prefix) for prefix in prefixes(path))
    if any(os.path.islink(folder) for folder in folders):
        return False
    return os.path.islink(file) or os.path.isfile(file)
