"""Choose one spelling for a name that has many, where the file system ignores case and Unicode form, as macOS's does.

Paths are compared as text everywhere else, and `realpath` keeps whatever spelling it is given.
"""

import os
import unicodedata
from collections.abc import Collection


def folded(name: str) -> str:
    """Return what all spellings of the name have in common."""
    return unicodedata.normalize("NFD", name).casefold()


def spelled_as_in(known: Collection[str], name: str) -> str:
    """Return the first known spelling of the name. One that is known as it is, or not at all, stays."""
    if name in known:
        return name
    wanted = folded(name)
    return next((other for other in known if folded(other) == wanted), name)


def spelled_as_on_disk(path: str) -> str:
    """Spell each part of a real path as its folder lists it. Parts that don't exist stay as they are."""
    found = os.sep
    for name in path.split(os.sep)[1:]:
        found = os.path.join(found, _listed_name(found, name))
    return found


def _listed_name(folder: str, name: str) -> str:
    # A folder on the way may be on a volume where case matters. There, another spelling is another file.
    if not os.path.lexists(os.path.join(folder, name)):
        return name
    try:
        return spelled_as_in(os.listdir(folder), name)
    except OSError:
        return name  # One may be allowed to pass through a folder and not to list it.
