"""Merge two versions of one file that have a common ancestor. Entries are as in git/status.py."""

import os
import tempfile

from loopctl.git.objects import read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of, is_regular


class ConflictError(Exception):
    pass


def merge_entries(git: Git, *, base: str, ours: str, theirs: str) -> str:
    """Return the merged entry, which is empty for a deletion. Raises ConflictError if a person must decide."""
    if ours == base:
        return theirs
    if theirs in (base, ours):
        return ours
    if not (is_regular(base) and is_regular(ours) and is_regular(theirs)):
        raise ConflictError
    mode = _mode_of(theirs) if _mode_of(ours) == _mode_of(base) else _mode_of(ours)
    return f"{mode} {_merge_contents(git, base, ours, theirs)}"


def _merge_contents(git: Git, base: str, ours: str, theirs: str) -> str:
    """Merge line by line, and return the id of the result's blob."""
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        files = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
        contents = read_blobs(git, [id_of(ours), id_of(base), id_of(theirs)])
        for path, content in zip(files, contents, strict=True):
            with open(path, "wb") as file:
                file.write(content)
        merging = git.start("merge-file", "--stdout", "--quiet", *files)
        merged = merging.finish(check=False)
    if merging.exit_code:
        raise ConflictError
    return git.text("hash-object", "-w", "--stdin", input=merged)


def _mode_of(entry: str) -> str:
    return entry.partition(" ")[0]
