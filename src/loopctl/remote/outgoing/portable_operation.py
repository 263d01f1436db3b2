"""Decide what travels of git's own files for an unfinished merge, rebase or the like."""

import os
import re

from loopctl.git import sparse
from loopctl.git.objects import read_blobs, write_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of
from loopctl.remote.parcel_format import COMMAND_IN_TODO, is_todo_list

_MARK_OF_GIT_AM = "rebase-apply/applying"
_LISTED_CONFLICT = re.compile(rb"^\S\t(.*)\n", re.MULTILINE)


def without_operation(admin: dict[str, str]) -> dict[str, str]:
    return {name: entry for name, entry in admin.items() if name == sparse.PATTERNS}


def portable_operation(git: Git, admin: dict[str, str], private: set[str]) -> dict[str, str]:
    """Take the private files' names out of the drafts of messages, and the shell commands out of a rebase's list."""
    if _MARK_OF_GIT_AM in admin:
        return without_operation(admin)  # Its patches are in no commit, and may hold any file.
    portable = dict(admin)
    contents = read_blobs(git, [id_of(entry) for entry in admin.values()])
    for name, content in zip(admin, contents, strict=True):
        cleaned = _without_names(content, private)
        if is_todo_list(name):
            cleaned = COMMAND_IN_TODO.sub(b"", cleaned)
        if cleaned != content:
            [blob_id] = write_blobs(git, [cleaned])
            portable[name] = f"100644 {blob_id}"
    return portable


def _without_names(content: bytes, private: set[str]) -> bytes:
    def unless_private(line: re.Match[bytes]) -> bytes:
        return b"" if os.fsdecode(line[1]) in private else line[0]

    return _LISTED_CONFLICT.sub(unless_private, content)
