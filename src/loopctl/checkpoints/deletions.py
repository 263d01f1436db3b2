"""Judge whether files that are gone were deleted in bulk, which is more likely an accident than work."""

import os

from loopctl.git.status import id_of

MANY_FILES = 25
_NEVER_MANY_BELOW = 3

Contents = dict[str, str]
"""Each path with the id of its content, or "" where that is not known."""


def are_many(count: int, *, among: int) -> bool:
    """Tell whether these are 25 files, or half of a small project's."""
    return count >= min(MANY_FILES, max(_NEVER_MANY_BELOW, among / 2))


def not_moved(gone: Contents, new: Contents) -> set[str]:
    """Return the files that are gone, less those that a new file stands for.

    It does so by its content, or else by its name without the extension. Each new file stands for one at most, since a
    project may have any number of files called `index.ts`.
    """
    gone_paths, new_paths = _unpaired(gone, new)
    gone_paths, _ = _unpaired(_stems_of(gone_paths), _stems_of(new_paths))
    return gone_paths


def deleted_by(changes: dict[str, tuple[str, str]]) -> set[str]:
    """Return the files that these changes of entries delete, and don't move."""
    gone = {path: id_of(old) for path, (old, new) in changes.items() if not new}
    return not_moved(gone, {path: id_of(new) for path, (old, new) in changes.items() if not old})


def _stems_of(paths: set[str]) -> dict[str, str]:
    return {path: os.path.splitext(os.path.basename(path))[0] for path in paths}


def _unpaired(gone: dict[str, str], new: dict[str, str]) -> tuple[set[str], set[str]]:
    """Pair off the paths that map to the same text, unless that is empty. Return those of each side that are left."""
    waiting: dict[str, list[str]] = {}
    for path, text in sorted(new.items()):
        waiting.setdefault(text, []).append(path)
    gone_left = set()
    for path, text in sorted(gone.items()):
        if text and waiting.get(text):
            waiting[text].pop()
        else:
            gone_left.add(path)
    return gone_left, {path for paths in waiting.values() for path in paths}
