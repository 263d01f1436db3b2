"""Find the checkout that has the base, and sort the user's uncommitted files by what a merge means for them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver.lending_text import some_of
from loopctl.git import admin_files
from loopctl.git.files_on_disk import object_id_on_disk
from loopctl.git.objects import Delta, index_entries
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import is_file_at
from loopctl.git.status import ARGUMENTS, GITLINK, Status, id_of, mode_of
from loopctl.operations.merge.not_merged import NotMergedError, Why
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.furnish.users_checkout import changed_paths

_ORDINARY_FILE = "H"
"""Its tag in `git ls-files -v`."""
_OPERATIONS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "BISECT_START": "a bisect",
}
_OPERATION_HEADS = {"MERGE_HEAD": "a merge", "CHERRY_PICK_HEAD": "a cherry-pick", "REVERT_HEAD": "a revert"}


@dataclass
class UsersFiles:
    """The user's uncommitted files that the merge has a version of too."""

    alike: list[str] = field(default_factory=list)
    """They hold what the merge would write."""
    plan: list[str] = field(default_factory=list)
    in_the_way: list[str] = field(default_factory=list)


def checkout_of(repo: Repository, branch: str) -> Git | None:
    """Return git for the checkout that has this branch, if one does. Raises if it can't take a merge now."""
    git_dirs = repo.linked_worktrees() if repo.bare else {repo.root: repo.common_dir, **repo.linked_worktrees()}
    for path, git_dir in git_dirs.items():
        if admin_files.branch_of(git_dir) != branch:
            continue
        git = WorktreeStore(repo, path).worktree_git()
        if operation := operation_under_way(git):
            message = f"{branch} is in the middle of {operation} in {path}"
            raise NotMergedError(Why.REFUSED, message, "Finish or abort that, then merge again.")
        return git
    return None


def operation_under_way(git: Git) -> str:
    for name, operation in _OPERATIONS.items():
        if os.path.exists(os.path.join(git.git_dir, name)):
            return operation
    for operation, commit in zip(_OPERATION_HEADS.values(), git.resolve(list(_OPERATION_HEADS)), strict=True):
        if commit:
            return operation
    return ""


def uncommitted_among(git: Git, status: Status, paths: Iterable[str]) -> list[str]:
    """Return those of the paths at which the user has something that git doesn't: ignored files count too."""
    changed = changed_paths(status) - set(status.changed_submodules)
    tags = {line[2:]: line[0] for line in git.fields("ls-files", "-v", "-z")}
    return [path for path in paths if path in changed or _is_unknown_to_status(git, path, tags.get(path))]


def _is_unknown_to_status(git: Git, path: str, tag: str | None) -> bool:
    """git's status passes over ignored files, and over edits to those marked skip-worktree or assume-unchanged."""
    if tag == _ORDINARY_FILE or not is_file_at(git.work_tree, path):
        return False
    if tag is None:
        return True
    in_index = index_entries(git, path).get(path, "")
    return object_id_on_disk(git, path, in_index) != id_of(in_index)


def sort_users_files(git: Git, landing: Delta, plan_name: str) -> UsersFiles:
    status = Status(git.start(*ARGUMENTS))
    files = UsersFiles()
    for path in uncommitted_among(git, status, landing):
        _old, new = landing[path]
        on_disk = object_id_on_disk(git, path, new)
        # A staged version that is neither on disk nor in the merge exists only in the index.
        staged_apart = path in status.staged and id_of(status.staged[path]) not in (on_disk, id_of(new))
        if staged_apart or path in status.conflicts or mode_of(new) == GITLINK:
            files.in_the_way.append(path)
        elif on_disk == id_of(new):
            files.alike.append(path)
        elif path == plan_name:
            files.plan.append(path)
        else:
            files.in_the_way.append(path)
    return files


def in_the_way_error(checkout: str, paths: list[str], loop_id: str) -> NotMergedError:
    return NotMergedError(
        Why.IN_THE_WAY,
        f"The loop changed files of which you have uncommitted versions in {checkout}: {some_of(paths)}",
        f"Commit or stash yours, or move them aside, then run `loopctl merge {argument(loop_id)}` again.",
    )
