"""Handle the files in git's objects folder that hold one object each."""

import os

from loopctl.git.plumbing import Git, quote_path

_UNFINISHED = "tmp_"
"""Starts the name of whatever git has not finished writing. `git gc` removes such leftovers in time."""


def loose_path(objects_folder: str, object_id: str) -> str:
    return os.path.join(objects_folder, object_id[:2], object_id[2:])


def remove_if_empty(objects_folder: str, object_id: str) -> bool:
    """Remove an object file that a power cut left empty, since git would take it for the content and write nothing.

    Return whether there was one.
    """
    loose = loose_path(objects_folder, object_id)
    try:
        is_empty = os.path.getsize(loose) == 0
        if is_empty:
            os.unlink(loose)
    except (FileNotFoundError, NotADirectoryError):
        return False  # Asking first whether it exists would not do, since a gc may pack it at any moment.
    return is_empty


class Quarantine:
    """A folder for new objects. Leaving the `with` block moves the finished ones out, and deletes the rest."""

    def __init__(self, objects_folder: str, owner: str) -> None:
        self._objects_folder = objects_folder
        self._folder = os.path.join(objects_folder, f"{_UNFINISHED}objdir-loopctl-{owner}")

    def __enter__(self) -> "Quarantine":
        os.makedirs(os.path.join(self._folder, "pack"), exist_ok=True)
        return self

    def __exit__(self, *exception: object) -> None:
        for name in os.listdir(self._folder):
            self._empty(os.path.join(self._folder, name), into=os.path.join(self._objects_folder, name))
        os.rmdir(self._folder)

    def writing_here(self, git: Git) -> Git:
        alternates = [quote_path(self._objects_folder), git.env.get("GIT_ALTERNATE_OBJECT_DIRECTORIES", "")]
        return git.using(
            GIT_OBJECT_DIRECTORY=self._folder, GIT_ALTERNATE_OBJECT_DIRECTORIES=":".join(filter(None, alternates))
        )

    def _empty(self, folder: str, *, into: str) -> None:
        # In this order a pack comes before its index, by which git finds it.
        for name in sorted(os.listdir(folder), reverse=True):
            if name.startswith(_UNFINISHED):
                os.unlink(os.path.join(folder, name))
                continue
            if not os.path.isdir(into):
                os.makedirs(into, exist_ok=True)
                os.chmod(into, os.stat(folder).st_mode)  # git has given it the mode that a shared repository needs.
            os.rename(os.path.join(folder, name), os.path.join(into, name))
        os.rmdir(folder)
