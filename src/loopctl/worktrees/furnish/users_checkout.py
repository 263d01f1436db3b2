"""Read how the checkout that the user stands in differs from a commit. Nothing here writes."""

import os
from functools import cached_property

from loopctl.git import admin_files
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import prefixes
from loopctl.git.status import ARGUMENTS, Status
from loopctl.repository import Repository


class UsersCheckout:
    """Paths are from its top."""

    def __init__(self, git: Git, base: str, private: tuple[str, ...]) -> None:
        self.git = git
        self.top = git.work_tree
        self.base = base
        """The commit that the loop's branch begins at."""
        self._private = private

    @cached_property
    def status(self) -> Status:
        return Status(self.git.start(*ARGUMENTS))

    @cached_property
    def uncommitted(self) -> set[str]:
        return {path for path in changed_paths(self.status) if not self.is_private(path)}

    @cached_property
    def tracked(self) -> set[str]:
        """This includes the files of submodules."""
        return set(self.git.fields("ls-files", "-z", "--recurse-submodules"))

    def is_private(self, path: str) -> bool:
        """Tell whether it is git's own, another worktree or a loop's state, none of which may be copied."""
        return ".git" in path.lower().split("/") or any(prefix in self._private for prefix in prefixes(path))

    def is_ignored(self, path: str) -> bool:
        """Tell this of a file that is there."""
        return path not in self.tracked and path not in self.uncommitted

    def is_ignored_folder(self, folder: str) -> bool:
        return folder not in self._folders_that_git_sees

    def differs(self, path: str) -> bool:
        """Tell whether a checkout of the base lacks this file, or the edits that it has here."""
        return path in self.uncommitted or path not in self.tracked or path in self._added_since_base

    def is_in_base(self, path: str) -> bool:
        return any(self.git.resolve([f"{self.base}:{path}"]))

    def full_path(self, path: str) -> str:
        return os.path.join(self.top, path)

    @cached_property
    def _folders_that_git_sees(self) -> set[str]:
        parents = {os.path.dirname(path) for path in self.tracked | self.uncommitted}
        return {folder for parent in parents for folder in prefixes(parent)}

    @cached_property
    def _added_since_base(self) -> set[str]:
        if self.status.head in ("", self.base):
            return set()
        listing = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A")
        return set(self.git.fields(*listing, self.base, self.status.head))


def checkout_git(repo: Repository, top: str) -> Git | None:
    """Return git for the checkout, or None if none is there, as at the top of a bare repository."""
    git_dir = admin_files.git_dir_of(repo, top) if top else None
    if git_dir is None or (repo.bare and top == repo.root):
        return None
    return Git(git_dir, top)


def changed_paths(status: Status) -> set[str]:
    return {*status.staged, *status.modified, *status.untracked, *status.changed_submodules}
