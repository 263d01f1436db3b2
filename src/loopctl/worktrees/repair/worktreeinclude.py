"""`.worktreeinclude` names the ignored files that a new worktree should get from the main checkout."""

import os
import shutil

from loopctl.checkpoints.save.exclusions import prefixes
from loopctl.git.plumbing import Git, join_fields, split_fields
from loopctl.repository import Repository


def copy_included(repo: Repository, folder: str) -> list[str]:
    """Replaces nothing, and writes through no link. Returns the paths that were copied."""
    if repo.bare or not os.path.isfile(patterns := os.path.join(repo.root, ".worktreeinclude")):
        return []
    git = Git(repo.common_dir, repo.root)
    named = git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
    asked = join_fields([f"./{path}" for path in named if not path.endswith("/")])
    copied = []
    for path in (
        name[2:] for name in split_fields(git.start("check-ignore", "-z", "--stdin").finish(asked, check=False))
    ):
        *parents, target = (os.path.join(folder, prefix) for prefix in prefixes(path))
        if os.path.lexists(target) or any(os.path.islink(parent) or os.path.isfile(parent) for parent in parents):
            continue
        os.makedirs(os.path.dirname(target), exist_ok=True)
        try:
            shutil.copy2(os.path.join(repo.root, path), target, follow_symlinks=False)
        except (FileNotFoundError, PermissionError):
            continue
        copied.append(path)
    return copied
