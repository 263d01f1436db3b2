"""Find the submodules and other repositories that lie inside a worktree."""

import os

from loopctl.errors import LoopctlError
from loopctl.git.objects import index_entries
from loopctl.git.plumbing import Git, split_fields
from loopctl.git.relative_paths import prefixes
from loopctl.git.status import GITLINK, id_of
from loopctl.repository import Repository, find_repository


def is_populated(top: str, path: str) -> bool:
    """Tell whether a repository is at this path, and is reached through real folders only."""
    if not os.path.lexists(os.path.join(top, path, ".git")):
        return False
    return not any(os.path.islink(os.path.join(top, prefix)) for prefix in prefixes(path))


def repository_around(top: str, path: str) -> str:
    """Return the outermost nested repository that this path lies in, or ""."""
    for folder in prefixes(path)[:-1]:
        if is_populated(top, folder):
            return folder
    return ""


def submodule_commits(git: Git) -> dict[str, str]:
    """Map the path of each submodule in the index to its commit."""
    return {path: id_of(entry) for path, entry in index_entries(git).items() if entry.startswith(GITLINK)}


def open_nested(folder: str) -> Repository:
    """Open the repository whose top is this folder, and never the one around it."""
    repo = find_repository(folder)
    if repo.checkout != folder:
        raise LoopctlError("its .git is damaged")
    return repo


def submodule_names(git: Git) -> dict[str, str]:
    """Map each path in the worktree's `.gitmodules` to the submodule's name, which is its git dir's in `modules/`."""
    file = os.path.join(git.work_tree, ".gitmodules")
    if not os.path.isfile(file):
        return {}
    listing = git.start("config", "--file", file, "-z", "--get-regexp", r"^submodule\..*\.path$").finish(check=False)
    names = {}
    for setting in split_fields(listing):
        key, _, path = setting.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        # The file comes with a clone, so a name must not lead out of `modules/`.
        if not {"", os.pardir}.intersection(name.split("/")):
            names[path] = name
    return names
