"""Every loop of a repository: those whose files are there, and those known only from loopctl's records."""

import os
from enum import StrEnum
from typing import NamedTuple

from loopctl.errors import BadFileError
from loopctl.git.program import try_git
from loopctl.loops.formats.registry import formats_in, loop_class
from loopctl.loops.model import Loop
from loopctl.loops.record import Record, all_records, last_changed, loop_folder
from loopctl.repository import Repository
from loopctl.system.text_files import read_text


class Loss(StrEnum):
    CORRUPT = "corrupt"
    VANISHED = "vanished"
    OVERWRITTEN = "overwritten"


class Entry(NamedTuple):
    id: str
    """Unique in the repository, unlike a loop's own."""
    record: Record
    """Describes the loop even where none is stored; its `key` is empty for a corrupt file never seen whole."""
    worktree: str
    loop: Loop | None = None
    loss: Loss | None = None
    problem: BadFileError | None = None

    @property
    def branch(self) -> str:
        return self.record.branch

    @property
    def finished(self) -> bool:
        return self.record.finished


def read_loop(repo: Repository, kind: type[Loop], home: str, path: str) -> Loop:
    return kind(repo, home, read_text(path))


def present_loops(repo: Repository, checkouts: list[str]) -> tuple[list[Loop], list[BadFileError]]:
    """The loops whose state lies in these checkouts, and the files that can't be read."""
    loops, unreadable = _scan(repo, checkouts)
    return loops, [problem for _, problem in unreadable]


def unfinished_loops(repo: Repository) -> list[Loop]:
    return [loop for loop in present_loops(repo, repo.checkouts())[0] if not loop.finished]


def find_loops(repo: Repository) -> list[Entry]:
    loops, unreadable = _scan(repo, repo.checkouts())
    records = all_records(repo)
    entries = [_present(repo, loop, records.pop(loop.key, None)) for loop in loops]
    newest_first = sorted(records.values(), key=lambda record: last_changed(repo, record), reverse=True)
    for guess, problem in unreadable:
        record = next((record for record in newest_first if record.state == guess.state), guess)
        newest_first = [other for other in newest_first if other is not record]
        entries.append(Entry(record.id, record, repo.absolute(record.worktree), loss=Loss.CORRUPT, problem=problem))
    taken = {entry.record.state for entry in entries}
    for record in newest_first:
        loss = Loss.OVERWRITTEN if record.state in taken else Loss.VANISHED
        entries.append(Entry(record.id, record, repo.absolute(record.worktree), loss=loss))
    by_id: dict[str, Entry] = {}
    for entry in entries:
        while entry.id in by_id:
            entry = entry._replace(id=f"{entry.id}-{entry.record.key[-6:] or entry.record.format}")
        by_id[entry.id] = entry
    return list(by_id.values())


def _present(repo: Repository, loop: Loop, record: Record | None) -> Entry:
    record = record or Record(loop.key)
    record.observe(repo, loop)
    return Entry(loop.id, record, loop.worktree, loop)


def _scan(repo: Repository, checkouts: list[str]) -> tuple[list[Loop], list[tuple[Record, BadFileError]]]:
    loops: dict[str, Loop] = {}
    unreadable = []
    for home in checkouts:
        for kind in map(loop_class, formats_in(home)):
            for path in kind.state_files(home):
                try:
                    loop = read_loop(repo, kind, home, path)
                    if not _is_committed_copy(repo, loop):
                        loops.setdefault(loop.key, loop)
                except FileNotFoundError:
                    continue
                except BadFileError as problem:
                    guess = Record("", id=kind.guess_id(repo, home, path), format=kind.format)
                    guess.state, guess.home, guess.worktree = map(repo.relative, (path, home, home))
                    unreadable.append((guess, problem))
    return list(loops.values()), unreadable


def _is_committed_copy(repo: Repository, loop: Loop) -> bool:
    """A committed state file shows up in every worktree, and only the main checkout's is the loop."""
    if loop.home == repo.root or os.path.exists(loop_folder(repo, loop.key)):
        return False
    name = os.path.relpath(loop.path, loop.home)
    # Spaces are ignored, because silencing the ralph plugin adds one.
    unchanged = ("diff", "--quiet", "--ignore-space-at-eol", "HEAD", "--", name)
    is_committed = all(try_git(checkout, "ls-files", "--", name) for checkout in (repo.root, loop.home))
    return is_committed and try_git(loop.home, *unchanged) is not None
