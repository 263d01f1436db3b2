"""Create a new worktree and its branch, for a loop that is being started."""

from loopctl.checkpoints.worktree_store import ORIGIN_FILE, WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git import admin_files
from loopctl.git.nested import is_populated
from loopctl.git.program import try_git
from loopctl.repository import Repository
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.diagnose import diagnose
from loopctl.worktrees.diagnose.folder_contents import is_occupied
from loopctl.worktrees.furnish.furnish import furnish
from loopctl.worktrees.furnish.survey import Furnishings
from loopctl.worktrees.repair.head_and_branch import make_branch
from loopctl.worktrees.repair.recreate import create_fresh
from loopctl.worktrees.repair.repair import repair

_WAIT_SECONDS = 30.0


def create_worktree(repo: Repository, config: Config, path: str, branch: str, base: str, found: Furnishings) -> None:
    """Create a worktree on a new branch from `base`. After a kill, carry on from what the first try had made.

    It gets what the survey `found`, to which this adds whatever then fails.
    """
    store = WorktreeStore(repo, path)
    if not branches.is_branch_name(repo, branch):
        raise LoopctlError(f"{branch} is not a valid branch name", "Choose another name.")
    commit = _base_commit(repo, base or "HEAD")
    with store.lock(_WAIT_SECONDS):
        tip = store.git().commit_of(f"refs/heads/{branch}")
        if tip not in ("", commit) or branches.holder_of(repo, branch) not in ("", store.path):
            raise LoopctlError(f"The branch {branch} exists already", "Choose another name.")
        admin = repo.linked_worktrees().get(store.path)
        if admin is None and not is_occupied(store.path):
            if not tip:
                make_branch(store, branch, commit)
            _create_and_furnish(store, branch, commit, found)
            return
        if admin is None or admin_files.branch_of(admin) != branch:
            raise LoopctlError(f"{store.path} is taken", "Choose another name.")
    # An earlier try got as far as registering it.
    repair(repo, config, diagnose(repo, path, branch), progress=lambda line: None)
    with store.lock(_WAIT_SECONDS):
        if found.changes:
            found.failures["your uncommitted work"] = "the worktree was there already"
        furnish(store, found)


def _create_and_furnish(store: WorktreeStore, branch: str, commit: str, found: Furnishings) -> None:
    store.discard(ORIGIN_FILE)  # It is that of an earlier worktree at this path.
    users_top = found.checkout.top if found.checkout else store.repo.root
    receipt = create_fresh(store, branch, commit, users_top, found.changes)
    found.failures |= dict(receipt.not_restored)
    found.submodules = [path for path in found.submodules if is_populated(store.path, path)]
    furnish(store, found)


def _base_commit(repo: Repository, base: str) -> str:
    commit = try_git(repo.checkout or repo.root, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    if not commit:
        raise LoopctlError(f"{base} is not a commit", "Give a branch or commit that exists, or commit first.")
    return commit
