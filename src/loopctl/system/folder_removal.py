"""Remove a folder whatever its permissions. Package caches are read-only, and tests leave unreadable folders."""

import os
import shutil
import stat
from contextlib import suppress


def remove_tree(folder: str) -> None:
    """Remove all of a folder that can be removed. Raises OSError if something stays, such as another user's files."""
    shutil.rmtree(folder, ignore_errors=True)
    if not os.path.lexists(folder):
        return
    _open_up_folders(folder)
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):
        shutil.rmtree(folder)  # This time it raises, and so says why.


def _open_up_folders(top: str) -> None:
    """Each folder is opened up before the walk enters it."""
    _open_up(top)
    for parent, names, _ in os.walk(top):
        for name in names:
            _open_up(os.path.join(parent, name))


def _open_up(folder: str) -> None:
    if os.path.islink(folder):
        return
    with suppress(OSError):
        os.chmod(folder, stat.S_IRWXU)
