"""Judge whether files that are gone were deleted in bulk, which is more likely an accident than work."""

import os

MANY_FILES = 25
_NEVER_MANY_BELOW = 3


def are_many(count: int, *, among: int) -> bool:
    """Tell whether these are 25 files, or half of a small project's."""
    return count >= min(MANY_FILES, max(_NEVER_MANY_BELOW, among / 2))


def without_namesake(gone: set[str], new: set[str]) -> set[str]:
    """Return the files that are gone, less those that seem to have moved because a new file has their name."""
    new_names = {os.path.basename(path) for path in new}
    return {path for path in gone if os.path.basename(path) not in new_names}


def not_moved(changes: dict[str, tuple[str, str]]) -> set[str]:
    """Return the files that these changes delete, less those that they move."""
    gone = {path for path, (_, new) in changes.items() if not new}
    return without_namesake(gone, {path for path, (old, _) in changes.items() if not old})
