"""Compare a checkout's file with a commit's, also where a checkout that failed has left only a part of it."""

import os

from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import is_file_at
from loopctl.git.status import GITLINK, SYMLINK, id_of, is_regular, mode_of


def object_id_on_disk(git: Git, path: str, like: str) -> str:
    """Return the id that the file would have in a commit, or nothing if none is there. `like` is an entry for it."""
    full_path = os.path.join(git.work_tree, path)
    if not is_file_at(git.work_tree, path):
        return ""
    if not os.path.islink(full_path):
        return git.text("hash-object", "--", path)
    if mode_of(like) != SYMLINK:
        return "a link"
    return git.text("hash-object", "--stdin", input=os.fsencode(os.readlink(full_path)))


def was_written(git: Git, path: str, old: str, new: str) -> bool:
    """Tell whether git has removed the file, or written all or the start of its new content."""
    if GITLINK in (mode_of(old), mode_of(new)):
        return False
    on_disk = object_id_on_disk(git, path, new or old)
    if on_disk == id_of(old):
        return False
    if on_disk == id_of(new) or not is_file_at(git.work_tree, path):
        return True
    return is_regular(new) and content_of(git, path, new).startswith(_read(git, path))


def content_of(git: Git, path: str, entry: str) -> bytes:
    """Return the entry's bytes as a checkout would write them."""
    return git.run("cat-file", "--filters", f"--path={path}", id_of(entry))


def _read(git: Git, path: str) -> bytes:
    with open(os.path.join(git.work_tree, path), "rb") as file:
        return file.read()
