"""Sort out what a loop left uncommitted, so that a merge and a loop that follows it commit only the work."""

import os
from dataclasses import dataclass, field

from loopctl.checkpoints.save.exclusions import name_overflow, over_budget, why_left_out
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.driver.lending import private_places
from loopctl.git.as_user import UsersGit
from loopctl.git.plumbing import Git, join_fields
from loopctl.git.relative_paths import prefixes
from loopctl.git.status import ARGUMENTS, Status
from loopctl.git.submodule_pointers import behind_their_pointer
from loopctl.loops.history.not_work import unchanged_loans
from loopctl.system.printable import line
from loopctl.worktrees.furnish.users_checkout import changed_paths
from loopctl.worktrees.generated_files import generated_among

GENERATED = "installed or built"


@dataclass
class Leftovers:
    work: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """What is not committed, with the reason. A folder's path ends with a slash."""
    unstaged: list[str] = field(default_factory=list)
    """The part of the work that git has yet to be told of."""


def find_leftovers(store: WorktreeStore, config: Config) -> Leftovers:
    """Lent files that are as they came belong to the user, and the files of loops to loopctl: neither is listed."""
    git = store.worktree_git()
    status = Status(git.start(*ARGUMENTS))
    private = private_places()
    changed = changed_paths(status) - set(behind_their_pointer(git, status))
    changed -= unchanged_loans(store, changed)
    changed -= {path for path in changed if any(prefix in private for prefix in prefixes(path))}

    leftovers = Leftovers()
    new_files = _sizes_of_those_to_commit(git, config, changed.intersection(status.untracked), leftovers)
    overflow = over_budget(config, new_files)
    leftovers.left_out |= name_overflow(config, overflow)
    unstaged = changed.intersection([*status.modified, *status.changed_submodules]) | (new_files.keys() - overflow)
    leftovers.unstaged = sorted(unstaged)
    leftovers.work = sorted(unstaged | status.staged.keys())
    return leftovers


def _sizes_of_those_to_commit(git: Git, config: Config, untracked: set[str], leftovers: Leftovers) -> dict[str, int]:
    generated = generated_among(git, "HEAD", untracked)
    sizes = {}
    for path in sorted(untracked):
        state = os.lstat(os.path.join(git.work_tree, path))
        if path in generated:
            leftovers.left_out[generated[path]] = GENERATED
        elif path.endswith("/"):
            leftovers.left_out[path] = "a repository of its own"
        elif why := why_left_out(config, path, state):
            leftovers.left_out[path] = why
        else:
            sizes[path] = state.st_size
    return sizes


def stage_leftovers(store: WorktreeStore, config: Config, git: UsersGit) -> Leftovers:
    leftovers = find_leftovers(store, config)
    stage(git, leftovers.unstaged)
    return leftovers


def stage(git: UsersGit, paths: list[str]) -> None:
    if paths:
        add = ("--literal-pathspecs", "add", "--all", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run(*add, input=join_fields(paths))


def has_staged_changes(store: WorktreeStore) -> bool:
    return store.worktree_git().ask("diff-index", "--cached", "--quiet", "HEAD") is None


def commit_subject(loop_id: str) -> str:
    return line(f"Commit what the loop {loop_id} left uncommitted")
