"""Paths as git spells them: from the top of a worktree, with slashes."""

import os


def prefixes(path: str) -> list[str]:
    """Return a, a/b and a/b/c for a/b/c."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]


def is_in_listed_folder(path: str, listed: dict[str, str]) -> bool:
    """Tell whether `listed` names, with a final slash, this path or a folder above it."""
    return any(f"{prefix}/" in listed for prefix in prefixes(path))


def is_file_at(top: str, path: str) -> bool:
    """Tell whether a file or link is there, and is reached through real folders only."""
    *folders, file = (os.path.join(top, prefix) for prefix in prefixes(path))
    if any(os.path.islink(folder) for folder in folders):
        return False
    return os.path.islink(file) or os.path.isfile(file)


def is_free_for_folder(top: str, path: str) -> bool:
    """Tell whether a folder is or can be made there: no file or link is at the path, or on the way to it."""
    places = [os.path.join(top, prefix) for prefix in prefixes(path)]
    return not any(os.path.islink(place) or os.path.isfile(place) for place in places)


def stays_inside(path: str) -> bool:
    """Tell whether a path from elsewhere names something below a worktree's top, and nothing of git's own."""
    parts = [part.rstrip(". ").lower() for part in path.split("/")]
    is_well_formed = {"", ".", ".."}.isdisjoint(path.split("/")) and "\0" not in path
    return is_well_formed and ".git" not in parts
