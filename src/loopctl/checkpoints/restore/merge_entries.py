"""Merge two versions of one file that have a common ancestor. Entries are as in git/status.py."""

import os
import re
import tempfile

from loopctl.git.objects import read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of, is_regular, mode_of

_LABELS = ("-L", "thrown away", "-L", "committed", "-L", "done since")
_NO_OLD_LINES = re.compile(rb"^\|{7} committed\r?\n={7}", re.MULTILINE)
_MOST_CONFLICTS_COUNTED = 127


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
    merged, conflicts = _merge_contents(git, base, ours, theirs)
    if conflicts:
        raise ConflictError
    return _entry_for(git, merged, base, ours, theirs)


def merge_keeping_both(git: Git, *, base: str, earlier: str, later: str) -> tuple[str, bool]:
    """Return an entry with the edits of both, and whether it has conflict markers. Raises ConflictError for no text.

    Where both only added lines at one place, the earlier lines come first. An empty `base` is a file that both added.
    """
    if not (is_regular(earlier) and is_regular(later)) or (base and not is_regular(base)):
        raise ConflictError
    merged, conflicts = _merge_contents(git, base, earlier, later, "--diff3")
    conflicts_without_old_lines = len(_NO_OLD_LINES.findall(merged))
    if base and conflicts and conflicts == conflicts_without_old_lines:
        merged, conflicts = _merge_contents(git, base, earlier, later, "--union")
    return _entry_for(git, merged, base or later, later, earlier), bool(conflicts)


def _merge_contents(git: Git, base: str, ours: str, theirs: str, *options: str) -> tuple[bytes, int]:
    """Merge line by line, and return the result with the number of its conflicts."""
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        files = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
        for path, entry in zip(files, (ours, base, theirs), strict=True):
            with open(path, "wb") as file:
                file.writelines(read_blobs(git, [id_of(entry)] if entry else []))
        merging = git.start("merge-file", "--stdout", "--quiet", *options, *_LABELS, *files)
        merged = merging.finish(check=False)
    if merging.exit_code is None or not 0 <= merging.exit_code <= _MOST_CONFLICTS_COUNTED:
        raise ConflictError  # One of them is binary.
    return merged, merging.exit_code


def _entry_for(git: Git, content: bytes, base: str, ours: str, theirs: str) -> str:
    mode = mode_of(theirs) if mode_of(ours) == mode_of(base) else mode_of(ours)
    return f"{mode} {git.text('hash-object', '-w', '--stdin', input=content)}"
