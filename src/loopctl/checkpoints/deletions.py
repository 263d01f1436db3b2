"""Judge whether files that are gone were deleted in bulk, which is more likely an accident than work."""

import os
from collections import Counter
from collections.abc import Callable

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
    gone, new = _unmatched(gone, new, key=lambda _path, content: content)
    gone, _ = _unmatched(gone, new, key=lambda path, _content: os.path.splitext(os.path.basename(path))[0])
    return set(gone)


def deleted_by(changes: dict[str, tuple[str, str]]) -> set[str]:
    """Return the files that these changes of entries delete, and don't move."""
    gone = {path: id_of(old) for path, (old, new) in changes.items() if not new}
    return not_moved(gone, {path: id_of(new) for path, (old, new) in changes.items() if not old})


def _unmatched(gone: Contents, new: Contents, key: Callable[[str, str], str]) -> tuple[Contents, Contents]:
    """Pair off the files that have the same key, and return those of each side that are left."""
    pairs = Counter(key(*file) for file in gone.items()) & Counter(key(*file) for file in new.items())
    del pairs[""]

    def left_of(files: Contents) -> Contents:
        to_pair = pairs.copy()
        left = {}
        for path, content in sorted(files.items()):
            if to_pair[key(path, content)]:
                to_pair[key(path, content)] -= 1
            else:
                left[path] = content
        return left

    return left_of(gone), left_of(new)
