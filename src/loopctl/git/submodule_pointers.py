"""Find the submodules that a merge has left behind. git moves their pointers, and not their checkouts."""

import os

from loopctl.git.nested import submodule_commits
from loopctl.git.plumbing import Git
from loopctl.git.program import try_git
from loopctl.git.status import Status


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
