"""Name what it means that a worktree is not on the branch that was asked for."""

import os

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import admin_files
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_START": "bisect",
}


def off_branch(store: WorktreeStore, git_dir: str, asked_branch: str, loops_base: str | None) -> Diagnosis:
    """Only a loop's own worktree is brought back, since that moves the branch. Any other is left to the user."""
    branch = admin_files.branch_of(git_dir)
    summary = f"it is {_position(branch)}, not on {asked_branch}"

    def left_to_the_user(remedy: str) -> Diagnosis:
        return Diagnosis(store.path, branch, Damage.WRONG_BRANCH, summary, remedy)

    if loops_base is None or store.path == store.repo.root or asked_branch == loops_base:
        return left_to_the_user(f"Run `git -C {argument(store.path)} switch -- {argument(asked_branch)}`.")
    if holder := branches.holder_of(store.repo, asked_branch):
        return left_to_the_user(f"{holder} has {asked_branch} checked out. Switch that to another branch.")
    for name, operation in _OPERATIONS.items():
        if os.path.lexists(os.path.join(git_dir, name)):
            return left_to_the_user(f"A {operation} is under way there. Finish it, or give it up.")
    remedy = f"bring it back onto {asked_branch}, with the commits that were made there"
    return Diagnosis(store.path, branch, Damage.LEFT_BRANCH, summary, remedy, git_dir=git_dir)


def _position(branch: str) -> str:
    return f"on {branch}" if branch else "detached"
