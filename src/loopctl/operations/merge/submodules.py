"""Keep a worktree's submodules at the commits that a merge points them at. git's own merge leaves them behind."""

import os

from loopctl.git.nested import is_populated, submodule_commits
from loopctl.git.plumbing import Git
from loopctl.git.program import try_git
from loopctl.git.status import ARGUMENTS, Status
from loopctl.operations.merge.workbench import Workbench


def behind_their_pointer(git: Git, status: Status) -> dict[str, str]:
    """Map each submodule that stands where a parent of the latest merge had it to the commit that it should be at.

    Committing one of these as left-over work would take back what the base did.
    """
    if not status.changed_submodules:
        return {}
    before_merge = ["HEAD"] if git.commit_of("MERGE_HEAD") else _parents_of_merge(git)
    pointers = submodule_commits(git)
    behind = {}
    for path in status.changed_submodules:
        stands_at = try_git(os.path.join(git.work_tree, path), "rev-parse", "HEAD")
        earlier = [git.ask("rev-parse", "--verify", "--quiet", f"{commit}:{path}") for commit in before_merge]
        if stands_at != pointers.get(path) and stands_at in earlier:
            behind[path] = pointers[path]
    return behind


def _parents_of_merge(git: Git) -> list[str]:
    parents = git.text("rev-parse", "HEAD^@").split()
    return parents if len(parents) > 1 else []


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
