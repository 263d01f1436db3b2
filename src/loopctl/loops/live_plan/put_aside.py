"""Tell an edit of the plan from git's swapping it for another version, as people go on using their checkout."""

import os

from loopctl.git.program import GitError, run_git, try_git
from loopctl.loops.default_places import default_branch


def how_it_was_put_aside(path: str, followed: bytes) -> str:
    """Say where the version that the loop followed has gone, if git put a committed one in its place."""
    folder, name = os.path.split(path)
    pathspec = f":(literal){name}"
    is_as_committed = try_git(folder, "status", "--porcelain", "--ignored", "--", pathspec) == ""
    if not is_as_committed:
        return ""
    try:
        blob = run_git(folder, "hash-object", "--stdin", f"--path={name}", input=followed).decode().strip()
    except GitError:
        return ""
    if try_git(folder, "rev-parse", "--verify", "--quiet", f"refs/stash:./{name}") == blob:
        return "has its edits in a stash"
    on_other_branches = (f"--exclude={default_branch('*')}", "--branches", "--not", "HEAD")
    if try_git(folder, "log", "-1", "--format=%H", f"--find-object={blob}", *on_other_branches, "--", pathspec):
        return "is another branch's version now"
    return ""
