"""Read `git status --porcelain=v2`. An entry is "<mode> <object id>", or "" where there is no file."""

import os

from loopctl.git.plumbing import split_fields
from loopctl.git.program import GitProcess

ARGUMENTS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")

# These are git's file modes.
SYMLINK = "120000"
GITLINK = "160000"
ABSENT = "000000"

_ID_STARTS_AT = len("100644 ")
_UNCHANGED = "."
_HEAD_LINE = "# branch.oid "


class Status:
    """What a `git status` that was started with ARGUMENTS reports."""

    def __init__(self, running: GitProcess) -> None:
        self.head = ""
        """The commit that is checked out. It is empty before the first one."""
        self.staged: dict[str, str] = {}
        """Each path at which the index differs from HEAD, with its entry in the index."""
        self.modified: dict[str, str] = {}
        """Each tracked path that differs from the index, with its mode on disk."""
        self.untracked: list[str] = []
        self.intent_to_add: list[str] = []
        self.conflicts: dict[str, list[str]] = {}
        """Each conflicted path, with its entries in stages 1, 2 and 3."""
        self.changed_submodules: list[str] = []
        self.unwritable: list[str] = []
        """Each path that was taken out of `staged` because its content is missing from the repository."""
        for line in split_fields(running.finish()):
            kind = line[0]
            if kind == "?":
                self.untracked.append(line.removeprefix("? "))
            elif kind == "1":
                self._read_change(line)
            elif kind == "u":
                self._read_conflict(line)
            elif line.startswith(_HEAD_LINE) and not line.endswith("(initial)"):
                self.head = line.removeprefix(_HEAD_LINE)
        self.unreadable = _unreadable_folders(os.fsdecode(running.stderr))
        """The folders that git was not allowed to open."""

    def _read_change(self, line: str) -> None:
        _kind, changes, _submodule, _head_mode, index_mode, disk_mode, _head_id, index_id, path = line.split(" ", 8)
        in_index = changes[0]
        on_disk = changes[1]
        if in_index != _UNCHANGED:
            self.staged[path] = entry(index_mode, index_id)
        if on_disk == _UNCHANGED:
            return
        if on_disk == "A":
            self.intent_to_add.append(path)
        if index_mode == GITLINK and disk_mode == GITLINK:
            self.changed_submodules.append(path)
        else:
            self.modified[path] = disk_mode

    def _read_conflict(self, line: str) -> None:
        _kind, _changes, _submodule, rest = line.split(" ", 3)
        base_mode, our_mode, their_mode, disk_mode, base_id, our_id, their_id, path = rest.split(" ", 7)
        self.conflicts[path] = [entry(base_mode, base_id), entry(our_mode, our_id), entry(their_mode, their_id)]
        self.modified[path] = disk_mode


def _unreadable_folders(stderr: str) -> list[str]:
    """Find the folders in git's warnings, since its status leaves them out."""
    folders = []
    _, *warnings = stderr.split("could not open directory '")
    for warning in warnings:
        first_line, _, _ = warning.partition("\n")
        if "': Permission denied" in first_line:
            folder, _, _ = first_line.partition("': ")
            folders.append(folder)
    return folders


def entry(mode: str, object_id: str) -> str:
    if mode == ABSENT:
        return ""
    return f"{mode} {object_id}"


def id_of(an_entry: str) -> str:
    return an_entry[_ID_STARTS_AT:]


def mode_of(an_entry: str) -> str:
    return an_entry.partition(" ")[0]


def is_regular(an_entry: str) -> bool:
    """Tell whether the entry is a plain file, executable or not."""
    return an_entry.startswith("100")
