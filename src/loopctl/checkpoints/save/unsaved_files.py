"""List what would be lost with a worktree, however recently it was checkpointed."""

import os

from loopctl.checkpoints.save.preview import preview
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.nested import open_nested
from loopctl.git.relative_paths import is_in_listed_folder
from loopctl.repository import Repository


def unsaved_files(repo: Repository, config: Config, worktree: str) -> list[tuple[str, str]]:
    """Return each path that no checkpoint would hold, with the reason. This writes nothing."""
    store = WorktreeStore(repo, worktree)
    with preview(store, config, by_content=True) as snapshot:
        unsaved = _ignored_files(snapshot)
        unsaved |= snapshot.left_out
    for path in snapshot.nested_paths:
        unsaved |= _unsaved_in_nested(config, store.path, path)
    return sorted(unsaved.items())


def _unsaved_in_nested(config: Config, top: str, path: str) -> dict[str, str]:
    folder = os.path.join(top, path)
    try:
        unsaved = unsaved_files(open_nested(folder), config, folder)
    except LoopctlError as error:
        return {f"{path}/": f"a repository of its own that can't be saved: {error}"}
    return {f"{path}/{inner}": why for inner, why in unsaved}


def _ignored_files(snapshot: Snapshot) -> dict[str, str]:
    """Name an ignored folder once, and pass over the files that are saved all the same."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
    ignored: dict[str, str] = {}
    for path in sorted(snapshot.index.git.fields("ls-files", "-z", *options)):
        if not is_in_listed_folder(path, ignored) and not _is_saved(snapshot, path):
            ignored[path] = "ignored"
    return ignored


def _is_saved(snapshot: Snapshot, path: str) -> bool:
    """Tell this of a file, or of all the files in a folder, whose path ends with a slash."""
    if not path.endswith("/"):
        return path in snapshot.untracked
    if not any(saved.startswith(path) for saved in snapshot.untracked):
        return False
    inside = snapshot.index.git.fields("--literal-pathspecs", "ls-files", "-z", "--others", "--", path)
    return all(file in snapshot.untracked for file in inside)
