"""What would be lost with a worktree, however recently it was checkpointed."""

import os

from loopctl.checkpoints.save.exclusions import prefixes
from loopctl.checkpoints.save.preview import preview
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.program import try_git
from loopctl.repository import Repository


def unsaved_files(repo: Repository, config: Config, worktree: str) -> list[tuple[str, str]]:
    """Each path with the reason. Reads only."""
    place = WorktreeStore(repo, worktree)
    with preview(place, config) as snapshot:
        options = ("--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
        unsaved = {}
        for path in sorted(snapshot.index.git.fields("ls-files", "-z", *options)):
            if path not in snapshot.untracked and not any(f"{folder}/" in unsaved for folder in prefixes(path)):
                unsaved[path] = "ignored"
        for path in snapshot.index.facts["submodules"]:
            if _has_own_commits(os.path.join(place.path, path)):
                unsaved[path] = "a submodule with commits that no remote has"
        return sorted((unsaved | snapshot.left_out).items())


def _has_own_commits(submodule: str) -> bool:
    if not os.path.exists(os.path.join(submodule, ".git")):
        return False
    return try_git(submodule, "rev-list", "-1", "--all", "--not", "--remotes", "--tags") != ""
