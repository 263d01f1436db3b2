"""Read `git status --porcelain=v2`. An entry is "<mode> <object id>", or "" where there is no file."""

import os

from loopctl.git.plumbing import split_fields
from loopctl.git.program import GitProcess

ARGUMENTS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
SYMLINK, GITLINK, ABSENT = "120000", "160000", "000000"


class Status:
    def __init__(self, running: GitProcess) -> None:
        self.head = ""
        """Empty before the first commit."""
        self.staged: dict[str, str] = {}
        self.modified: dict[str, str] = {}
        """Each tracked path that differs from the index, with its mode on disk."""
        self.untracked: list[str] = []
        self.intent_to_add: list[str] = []
        self.conflicts: dict[str, list[str]] = {}
        """The entries of stages 1, 2 and 3."""
        self.changed_submodules: list[str] = []
        for record in split_fields(running.finish()):
            if record[0] == "?":
                self.untracked.append(record[2:])
            elif record[0] == "1":
                self._read_change(record)
            elif record[0] == "u":
                _, _, _, *modes, on_disk, base, ours, theirs, path = record.split(" ", 10)
                self.conflicts[path] = list(map(entry, modes, (base, ours, theirs)))
                self.modified[path] = on_disk
            elif record.startswith("# branch.oid ") and not record.endswith("(initial)"):
                self.head = record.rpartition(" ")[2]
        warnings = os.fsdecode(running.stderr).split("could not open directory '")[1:]
        self.unreadable = [
            text.partition("': ")[0] for text in warnings if "': Permission denied" in text.split("\n")[0]
        ]
        """Folders."""

    def _read_change(self, record: str) -> None:
        _, change, _, _, in_index, on_disk, _, staged_id, path = record.split(" ", 8)
        if change[0] != ".":
            self.staged[path] = entry(in_index, staged_id)
        if change[1] == "A":
            self.intent_to_add.append(path)
        if change[1] != "." and in_index == on_disk == GITLINK:
            self.changed_submodules.append(path)
        elif change[1] != ".":
            self.modified[path] = on_disk


def entry(mode: str, object_id: str) -> str:
    return "" if mode == ABSENT else f"{mode} {object_id}"


def id_of(an_entry: str) -> str:
    return an_entry[7:]


def is_regular(an_entry: str) -> bool:
    return an_entry.startswith("100")
