"""Keep a worktree's submodules at the commits that a merge points them at. git's own merge leaves them behind."""

import os

from loopctl.git.nested import is_populated, submodule_commits
from loopctl.git.plumbing import Git
from loopctl.git.program import try_git
from loopctl.git.status import ARGUMENTS, Status
from loopctl.git.submodule_pointers import behind_their_pointer
from loopctl.operations.merge.workbench import Workbench


def with_uncommitted_edits(git: Git) -> list[str]:
    """List the submodules whose tracked files were edited. No commit of the outer repository can hold that."""
    edited = []
    for path in submodule_commits(git):
        folder = os.path.join(git.work_tree, path)
        if is_populated(git.work_tree, path) and try_git(folder, "status", "--porcelain", "--untracked-files=no"):
            edited.append(path)
    return edited


def follow_pointers(bench: Workbench) -> None:
    for path, commit in behind_their_pointer(bench.git, Status(bench.git.start(*ARGUMENTS))).items():
        # The commit may be one that the user never pushed, so their copy is asked before the submodule's remote.
        if is_populated(bench.run.repo.root, path):
            users_copy = os.path.join(bench.run.repo.root, path)
            try_git(os.path.join(bench.run.worktree, path), "fetch", "--quiet", "--no-tags", users_copy, commit)
        bench.as_user().run("--literal-pathspecs", "submodule", "update", "--checkout", "--recursive", "--", path)
