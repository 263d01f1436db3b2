"""List what would be lost with a worktree, however recently it was checkpointed."""

import os

from loopctl.checkpoints.save.exclusions import is_in_listed_folder
from loopctl.checkpoints.save.preview import preview
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.program import try_git
from loopctl.repository import Repository


def unsaved_files(repo: Repository, config: Config, worktree: str) -> list[tuple[str, str]]:
    """Return each path that no checkpoint would hold, with the reason. This writes nothing."""
    store = WorktreeStore(repo, worktree)
    with preview(store, config) as snapshot:
        unsaved = _ignored_files(snapshot)
        for path in snapshot.index.facts.submodules:
            if _has_own_commits(os.path.join(store.path, path)):
                unsaved[path] = "a submodule with commits that no remote has"
        unsaved |= snapshot.left_out
    return sorted(unsaved.items())


def _ignored_files(snapshot: Snapshot) -> dict[str, str]:
    """Name an ignored folder once, and pass over the files that `always_save` lets in."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
    ignored: dict[str, str] = {}
    for path in sorted(snapshot.index.git.fields("ls-files", "-z", *options)):
        if path not in snapshot.untracked and not is_in_listed_folder(path, ignored):
            ignored[path] = "ignored"
    return ignored


def _has_own_commits(submodule: str) -> bool:
    """Tell whether a submodule has a commit that is not published. If git can't say, assume that it has."""
    if not os.path.exists(os.path.join(submodule, ".git")):
        return False
    return try_git(submodule, "rev-list", "-1", "--all", "--not", "--remotes", "--tags") != ""
