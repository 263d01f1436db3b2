"""Tell the files that loopctl itself keeps in a worktree from the loop's work."""

import hashlib
import os

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.objects import list_tree, read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of
from loopctl.loops.default_places import WORKTREES
from loopctl.loops.formats.registry import excluded_folders
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.worktrees.furnish.lend import digest_of
from loopctl.worktrees.furnish.origin import read_origin


def is_loop_state(repo: Repository, record: Record, path: str) -> bool:
    """`path` is from the top of any checkout."""
    state_file = os.path.relpath(os.path.join(repo.root, record.seen.state_file), repo.absolute(record.seen.home))
    folders = tuple(f"{folder}/" for folder in (WORKTREES, *excluded_folders()))
    return path == state_file or path.startswith(folders)


def unchanged_loans(store: WorktreeStore, paths: set[str]) -> set[str]:
    """Return those of the paths that were lent, and are still as they came."""
    lent = read_origin(store).lent
    return {path for path in paths if path in lent and lent[path] == digest_of(store.path, path)}


def unchanged_loans_in(store: WorktreeStore, commit: str, paths: set[str]) -> set[str]:
    """Tell the same from a checkpoint's files, for a worktree that is gone."""
    return as_they_were_lent(store.git(), read_origin(store).lent, commit, paths)


def as_they_were_lent(git: Git, lent: dict[str, str], commit: str, paths: set[str]) -> set[str]:
    candidates = paths.intersection(lent)
    if not candidates:
        return set()
    entries = list_tree(git, commit, *candidates)
    contents = read_blobs(git, [id_of(entry) for entry in entries.values()])
    return {
        path
        for path, content in zip(entries, contents, strict=True)
        if lent.get(path) in (hashlib.sha256(content).hexdigest(), f"link to {os.fsdecode(content)}")
    }
