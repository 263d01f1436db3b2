"""Find the worktrees that were made for a loop and have none any more."""

from loopctl.loops.default_places import default_worktree
from loopctl.loops.discovery import LoopEntry
from loopctl.repository import Repository, real_path


def orphaned_worktrees(repo: Repository, entries: list[LoopEntry]) -> list[str]:
    if not all(entry.is_identified for entry in entries):
        return []  # Any of them might belong to the loop that can't be identified.
    in_use = checkouts_used_by(repo, entries)
    return [path for path in repo.linked_worktrees() if path not in in_use and has_loop_name(repo, path)]


def checkouts_used_by(repo: Repository, entries: list[LoopEntry]) -> set[str]:
    """Return the checkouts in which these loops work or keep their state."""
    homes = {entry.record.seen.home for entry in entries}
    return {entry.worktree for entry in entries} | {repo.absolute(home) for home in homes}


def has_loop_name(repo: Repository, path: str) -> bool:
    return path.startswith(real_path(default_worktree(repo.root, "")))
