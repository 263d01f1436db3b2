"""Where work that has arrived is to go, and whether anything of the user's is in its way."""

import os
from dataclasses import dataclass

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.stored_format import BEFORE_RESTORE
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.admin_files import branch_of
from loopctl.git.refs import list_refs
from loopctl.loops.save_state import save_worktree
from loopctl.remote.incoming.contents import Contents
from loopctl.remote.incoming.own_work import has_own_work
from loopctl.remote.link import Link
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.branches import holder_of

_BRANCHES = "refs/heads/"


@dataclass(frozen=True)
class Destination:
    store: WorktreeStore
    branch: str
    link: Link | None
    """None unless this clone has had the same work here before."""
    is_users_own: bool
    """Whether the user works there, so that nothing of theirs may be put aside for it."""
    first_commit: str = ""
    """The one that a loop began at."""


def check_destination(config: Config, destination: Destination, contents: Contents) -> None:
    """Raise if the work can't go there. This changes no file of the user's."""
    store, branch = destination.store, destination.branch
    repo = store.repo
    name = contents.card.name
    holder = holder_of(repo, branch) if branch else ""
    if holder not in ("", store.path):
        problem = f"{name} can't be taken up, since its branch {branch} is checked out in {repo.shown(holder)}"
        raise LoopctlError(problem, "Switch to another branch there, or use another clone.")
    if destination.is_users_own:
        _check_users_checkout(config, destination, contents)
    elif destination.link is None and (os.path.lexists(store.path) or store.path in repo.linked_worktrees()):
        problem = f"{name} can't be taken up, since {repo.shown(store.path)} is in its way"
        raise LoopctlError(problem, "Move or remove that, or use another clone.")
    if branch:
        _check_branch(destination, contents)


def _check_branch(destination: Destination, contents: Contents) -> None:
    store, branch = destination.store, destination.branch
    git = store.git()

    def refusal(other: str, why: str) -> LoopctlError:
        problem = f"{contents.card.name} can't be taken up, since the branch {other} here {why}"
        return LoopctlError(problem, f"Rename that with `git branch -m {argument(other)} NAME`, or use another clone.")

    tips = {ref.removeprefix(_BRANCHES): tip for ref, tip in list_refs(git, _BRANCHES).items()}
    for other in tips:
        if other.startswith(f"{branch}/") or branch.startswith(f"{other}/"):
            raise refusal(other, f"leaves no room for {branch}")
    if branch not in tips or (contents.tip and git.is_ancestor(tips[branch], contents.tip)):
        return
    branches_worked_on = {saved.branch for saved in history.read_checkpoints(store.repo, store.refs)}
    if destination.link is None or branch not in branches_worked_on:
        raise refusal(branch, "has commits that it lacks")


def _check_users_checkout(config: Config, destination: Destination, contents: Contents) -> None:
    store = destination.store
    shown = "the main checkout" if store.path == store.repo.root else store.repo.shown(store.path)
    problem = f"{contents.card.name} goes into {shown}"
    elsewhere = "or use a new clone or an empty `git init`"
    local = save_local_work(store, config)
    if local.head and branch_of(store.worktree_git().git_dir) != destination.branch:
        raise LoopctlError(
            f"{problem}, which is not on its branch {destination.branch}", f"Switch to that, {elsewhere}."
        )
    if has_own_work(store.git(), local, contents.checkpoint, destination.link):
        raise LoopctlError(f"{problem}, which has work that the remote lacks", f"Put that aside, {elsewhere}.")


def save_local_work(store: WorktreeStore, config: Config) -> Checkpoint:
    saved = save_worktree(store.repo, config, store.path, reason=BEFORE_RESTORE)
    return history.find_checkpoint(store.repo, saved.commit)
