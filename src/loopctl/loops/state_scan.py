"""Find and read the state files that lie in some checkouts."""

import os
from typing import NamedTuple

from loopctl.errors import BadFileError
from loopctl.git.program import try_git
from loopctl.loops.formats.registry import formats_in, loop_class
from loopctl.loops.model import Loop
from loopctl.loops.record.store import loop_folder
from loopctl.repository import Repository
from loopctl.system.text_files import read_text


class UnreadableState(NamedTuple):
    kind: type[Loop]
    home: str
    path: str
    problem: BadFileError


class Scan(NamedTuple):
    loops: list[Loop]
    unreadable: list[UnreadableState]


def scan_checkouts(repo: Repository, checkouts: list[str]) -> Scan:
    loops: dict[str, Loop] = {}
    unreadable = []
    for home in dict.fromkeys(checkouts):
        for kind, path in _state_files_in(home):
            try:
                loop = kind(repo, home, read_text(path))
            except FileNotFoundError:
                continue
            except BadFileError as problem:
                unreadable.append(UnreadableState(kind, home, path, problem))
                continue
            if not _is_committed_copy(repo, loop):
                loops.setdefault(loop.key, loop)
    return Scan(list(loops.values()), unreadable)


def unfinished_loops(repo: Repository) -> list[Loop]:
    return [loop for loop in scan_checkouts(repo, repo.checkouts()).loops if not loop.finished]


def _state_files_in(checkout: str) -> list[tuple[type[Loop], str]]:
    kinds = [loop_class(name) for name in formats_in(checkout)]
    return [(kind, path) for kind in kinds for path in kind.state_files(checkout)]


def _is_committed_copy(repo: Repository, loop: Loop) -> bool:
    """A committed state file shows up in every worktree, and only the main checkout's is the loop."""
    if loop.home == repo.root or os.path.exists(loop_folder(repo, loop.key)):
        return False
    name = os.path.relpath(loop.path, loop.home)
    if not all(try_git(checkout, "ls-files", "--", name) for checkout in (repo.root, loop.home)):
        return False
    # Spaces are ignored, because silencing a plugin adds one.
    return try_git(loop.home, "diff", "--quiet", "--ignore-space-at-eol", "HEAD", "--", name) is not None
