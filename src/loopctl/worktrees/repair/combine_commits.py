"""Merge and copy commits, touching no checkout and no ref. ConflictError says that a person must decide."""

import os
import tempfile

from loopctl.checkpoints.restore.merge_entries import ConflictError, merge_entries
from loopctl.git.objects import changed_entries, diff_trees
from loopctl.git.plumbing import Git, join_fields
from loopctl.git.program import GitError, run_git


def merge_commits(git: Git, ours: str, theirs: str, subject: str) -> str:
    shared = git.ask("merge-base", ours, theirs)
    if not shared:
        raise ConflictError
    return make_commit(git, _merged_tree(git, shared, ours, theirs), [ours, theirs], subject)


def copy_commits(git: Git, commits: list[str], onto: str) -> str:
    """Make each commit again on top of `onto`, the oldest first, and return the last. None may be a merge."""
    if _has_the_changes(git, onto, since=f"{commits[0]}^", until=commits[-1]):
        return onto  # An earlier try was killed after it had moved the branch.
    for commit in commits:
        details = git.text("log", "-1", "--no-show-signature", "--format=%P%x00%an%x00%ae%x00%aI%x00%B", commit, "--")
        parents, name, email, date, message = details.split("\0", 4)
        if len(parents.split()) != 1:
            raise ConflictError
        author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
        onto = make_commit(git, _merged_tree(git, parents, onto, commit), [onto], message, author)
    return onto


def make_commit(git: Git, tree: str, parents: list[str], message: str, author: dict[str, str] | None = None) -> str:
    """It becomes part of the user's history, so it is made in their name where git knows one."""
    arguments = ["commit-tree", tree]
    for parent in parents:
        arguments += ["-p", parent]
    text = os.fsencode(f"{message}\n")
    try:
        return run_git(git.work_tree, *arguments, input=text, env=author).decode().strip()
    except GitError:
        return git.using(**(author or {})).text(*arguments, input=text)


def _has_the_changes(git: Git, commit: str, *, since: str, until: str) -> bool:
    try:
        return not diff_trees(git, commit, _merged_tree(git, since, commit, until))
    except (ConflictError, GitError):
        return False


def _merged_tree(git: Git, shared: str, ours: str, theirs: str) -> str:
    our_changes = diff_trees(git, shared, ours)
    wanted = {}
    for path, (before, their_entry) in diff_trees(git, shared, theirs).items():
        our_entry = our_changes[path][1] if path in our_changes else before
        merged = merge_entries(git, base=before, ours=our_entry, theirs=their_entry)
        if merged != our_entry:
            wanted[path] = merged
    tree = _tree_with(git, ours, wanted)
    # Where one side has a file and the other a folder, git drops one of them in silence.
    if changed_entries(git, ours, tree) != wanted:
        raise ConflictError
    return tree


def _tree_with(git: Git, commit: str, entries: dict[str, str]) -> str:
    removal = f"0 {'0' * len(commit)}"
    lines = [f"{entry or removal}\t{path}" for path, entry in entries.items()]
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        with_own_index = git.using(GIT_INDEX_FILE=os.path.join(folder, "index"))
        with_own_index.run("read-tree", "--no-sparse-checkout", commit)
        with_own_index.run("update-index", "-z", "--index-info", input=join_fields(lines))
        return with_own_index.text("write-tree")
