"""Bring a worktree in which no agent has worked yet to the commit that its loop is to begin at."""

import os

from loopctl.checkpoints.restore.write_files import write_files
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError
from loopctl.git.files_on_disk import was_written
from loopctl.git.nested import is_populated, submodule_commits
from loopctl.git.objects import Delta, diff_trees
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError, GitProcess, clean_environment, try_git
from loopctl.git.status import ARGUMENTS, Status
from loopctl.repository import Repository
from loopctl.worktrees.furnish.lend import digest_of
from loopctl.worktrees.furnish.origin import read_origin, write_origin
from loopctl.worktrees.furnish.users_checkout import changed_paths

_LOCK_SECONDS = 30.0
_MERGE_SECONDS = 60
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


def move_forward(repo: Repository, worktree: str, made_at: str, target: str, sources: list[str]) -> dict[str, str]:
    """Move the branch from `made_at` to `target`, keeping whatever a person did there meanwhile. It can be repeated.

    `sources` are checkouts whose submodules may have the commits that `target` names. Returns what the worktree
    lacks afterwards, with the reason.
    """
    store = WorktreeStore(repo, worktree)
    with store.lock(_LOCK_SECONDS):
        git = store.worktree_git()
        head = git.commit_of("HEAD")
        changes = diff_trees(git, made_at, target)
        withdrawn = _withdraw_loans(store, git, changes) if head != target else {}
        try:
            if head == made_at:
                _take_back_half_checkout(git, changes)
                _check_out(git, target)
            else:
                _merge(worktree, target)
        except GitError as error:
            if error.disk_full:
                raise
            hint = "Take back or commit your changes there, then resume the loop."
            raise LoopctlError(
                f"{repo.shown(worktree)} can't be moved to {target[:12]}: {error.stderr}", hint
            ) from None
        lacking = _update_submodules(git, changes, sources)
    for path, digest in withdrawn.items():
        if digest_of(worktree, path) != digest:
            lacking[f"your copy of {path}"] = "the work that it begins from has changed that file"
    return lacking


def _withdraw_loans(store: WorktreeStore, git: Git, changes: Delta) -> dict[str, str]:
    """Take out the lent files that are in the way, which the user's checkout still has. Return their digests."""
    origin = read_origin(store)
    in_the_way = [path for path in origin.lent if path in changes]
    withdrawn = {path: origin.lent[path] for path in in_the_way if digest_of(store.path, path) == origin.lent[path]}
    for path in withdrawn:
        is_tracked, _ = changes[path]
        if is_tracked:
            git.start("--literal-pathspecs", "checkout", "HEAD", "--", path, sheltered=True).finish()
        else:
            os.unlink(os.path.join(store.path, path))
    if in_the_way:
        origin.lent = {path: digest for path, digest in origin.lent.items() if path not in changes}
        origin.ignored = [path for path in origin.ignored if path not in changes]
        origin.guards = [path for path in origin.guards if path not in changes]
        write_origin(store, origin)
    return withdrawn


def _take_back_half_checkout(git: Git, changes: Delta) -> None:
    """What an earlier try wrote before the disk filled would stand in git's way. The target holds all of it."""
    status = Status(git.start(*ARGUMENTS))
    unstaged = changed_paths(status) - status.staged.keys()
    written = [path for path in changes if path in unstaged and was_written(git, path, *changes[path])]
    if written:
        write_files(git, {path: changes[path][0] for path in written}, {})
        git.start("update-index", "-q", "--refresh", sheltered=True).finish(check=False)


def _check_out(git: Git, target: str) -> None:
    """git refuses this if it would overwrite an uncommitted change."""
    branch = git.text("symbolic-ref", "HEAD").removeprefix("refs/heads/")
    git.start("checkout", "--quiet", "-B", branch, target, "--", sheltered=True).finish()


def _merge(worktree: str, target: str) -> None:
    merging = (*_NO_HOOKS, "merge", "--quiet", "--ff", "--no-edit", "--no-autostash", target)
    was_merging = try_git(worktree, "rev-parse", "--verify", "--quiet", "MERGE_HEAD") is not None
    process = GitProcess(worktree, merging, clean_environment(), sheltered=True)
    try:
        process.finish(seconds=_MERGE_SECONDS)
    except GitError as error:
        if not was_merging and try_git(worktree, *_NO_HOOKS, "merge", "--abort") is not None:
            raise GitError("merge", "the commits that were made there conflict with it") from error
        raise


def _update_submodules(git: Git, changes: Delta, sources: list[str]) -> dict[str, str]:
    """One that stayed behind would look like a change, and the agent's `git add -A` would undo the newer commit."""
    lacking = {}
    for path, commit in submodule_commits(git).items():
        if path not in changes:
            continue
        if not is_populated(git.work_tree, path):
            was_there_before, _ = changes[path]
            if not was_there_before:
                lacking[f"the files of the new submodule {path}"] = "`git submodule update --init` fills it"
        elif not _check_out_submodule(git.work_tree, path, commit, sources):
            lacking[f"the commit {commit[:12]} of the submodule {path}"] = "it could not be checked out"
    return lacking


def _check_out_submodule(worktree: str, path: str, commit: str, sources: list[str]) -> bool:
    folder = os.path.join(worktree, path)
    for source in sources:
        if is_populated(source, path) and try_git(folder, "cat-file", "-e", commit) is None:
            fetching = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", os.path.join(source, path), commit)
            try_git(folder, *_NO_HOOKS, "-c", "protocol.version=2", *fetching)
    return try_git(folder, *_NO_HOOKS, "checkout", "--quiet", "--detach", commit, "--") is not None
