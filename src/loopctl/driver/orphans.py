"""Worktrees that were made for a loop and have none any more."""

import os

from loopctl.loops.discovery import Entry
from loopctl.loops.places import default_worktree
from loopctl.repository import Repository


def orphaned_worktrees(repo: Repository, entries: list[Entry]) -> list[str]:
    in_use = {path for entry in entries for path in (entry.worktree, os.path.join(repo.root, entry.record.home))}
    # A corrupt state file can't say where its worktree is.
    in_use |= {default_worktree(repo.root, entry.id) for entry in entries if entry.problem}
    prefix = default_worktree(repo.root, "")
    return [path for path in repo.linked_worktrees() if path.startswith(prefix) and path not in in_use]
