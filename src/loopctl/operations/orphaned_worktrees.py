"""Worktrees that were made for a loop and have none any more."""

from loopctl.loops.discovery import Entry
from loopctl.loops.places import default_worktree
from loopctl.repository import Repository


def is_loop_worktree(repo: Repository, path: str) -> bool:
    return path.startswith(default_worktree(repo.root, ""))


def orphaned_worktrees(repo: Repository, entries: list[Entry]) -> list[str]:
    if any(not entry.record.key for entry in entries):
        return []  # A state file that was never seen whole can't say which worktree is its own.
    in_use = {entry.worktree for entry in entries} | set(map(repo.absolute, {entry.record.home for entry in entries}))
    return [path for path in repo.linked_worktrees() if path not in in_use and is_loop_worktree(repo, path)]
