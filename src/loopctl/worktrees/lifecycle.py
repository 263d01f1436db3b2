"""Create a loop's worktree, and remove one on purpose."""

import os

from loopctl.checkpoints.save.save import save_locked
from loopctl.checkpoints.worktree_store import WorktreeStore, known_stores
from loopctl.config import Config, load_config
from loopctl.errors import LoopctlError
from loopctl.git import worktree_files
from loopctl.git.program import try_git
from loopctl.repository import Repository, is_inside
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose, is_retired
from loopctl.worktrees.diagnose.folder_contents import has_files
from loopctl.worktrees.repair.build_folder import Staging
from loopctl.worktrees.repair.in_place import make_branch
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.recreate import Rebuild
from loopctl.worktrees.repair.repair import repair

_WAIT_SECONDS = 30.0


def create_worktree(repo: Repository, config: Config, path: str, branch: str, base: str) -> None:
    """On a new branch from `base`. After a kill it carries on from the branch that it had made."""
    place = WorktreeStore(repo, path)
    if not branches.is_branch_name(repo, branch):
        raise LoopctlError(f"{branch} is not a valid branch name", "Choose another name.")
    revision = f"{base or 'HEAD'}^{{commit}}"
    if not (commit := try_git(repo.checkout or repo.root, "rev-parse", "--verify", "--end-of-options", revision)):
        raise LoopctlError(f"{base or 'HEAD'} is not a commit", "Give a branch or commit that exists, or commit first.")
    with place.lock(_WAIT_SECONDS):
        tip = place.git().commit_of(f"refs/heads/{branch}")
        if tip not in ("", commit) or branches.holder_of(repo, branch) not in ("", place.path):
            raise LoopctlError(f"The branch {branch} exists already", "Choose another name.")
        if (admin := repo.linked_worktrees().get(place.path)) and worktree_files.branch_of(admin) == branch:
            created = False
        elif admin or os.path.isfile(place.path) or has_files(place.path):
            raise LoopctlError(f"{place.path} is taken", "Choose another name.")
        else:
            if not tip:
                make_branch(place, branch, commit)
            with Staging(place) as staging:
                build = Rebuild(staging, branch, Receipt(place.path), saved=None)
                build.create(commit)
                build.bring_back_work()
                build.finish()
            created = True
    if not created:
        repair(repo, config, diagnose(repo, path, branch), progress=lambda line: None)


def retire_worktree(repo: Repository, path: str) -> None:
    """Remove a worktree that was just checkpointed, and its registration alone. `recover` can bring it back."""
    place = WorktreeStore(repo, path)
    registered = repo.linked_worktrees()
    if is_inside(repo.root, place.path):
        raise LoopctlError(f"{place.path} is the main checkout", "Only linked worktrees are removed.")
    if inner := [other for other in repo.checkouts() if other != place.path and is_inside(other, place.path)]:
        raise LoopctlError(f"{place.path} holds the worktree {inner[0]}", "Move or remove that one first.")
    if place.path in registered and os.path.exists(os.path.join(registered[place.path], "locked")):
        raise LoopctlError(f"{place.path} is locked", f"Run `git worktree unlock {argument(place.path)}` first.")
    if not worktree_files.git_dir_of(repo, place.path) and not is_retired(place):
        if os.path.lexists(place.path) and (os.path.isfile(place.path) or has_files(place.path)):
            raise as_error(repo, diagnose(repo, place.path))
        if place.path in registered:
            _save_leftovers(place)
    with place.lock(_WAIT_SECONDS):
        staging = Staging(place)
        staging.clear()
        admin = repo.linked_worktrees().get(place.path)
        place.note(retired=worktree_files.mark_birth(admin) if admin else "yes")
        place.discard("path", "index", "index.json", "cache.json")
        # Renamed first, so that a kill never leaves half a worktree to be saved or run in.
        if worktree_files.git_dir_of(repo, place.path):
            os.rename(place.path, staging.path)
        if admin:
            os.rename(admin, staging.new_admin)
        staging.clear()


def half_retired(repo: Repository) -> list[str]:
    """The worktrees whose removal was cut off. `retire_worktree` finishes it."""
    stagings = (Staging(place) for place in known_stores(repo) if is_retired(place))
    return [each.place.path for each in stagings if os.path.lexists(each.path) or os.path.lexists(each.new_admin)]


def _save_leftovers(place: WorktreeStore) -> None:
    """Staged work and detached commits may survive only in the admin folder that is about to go."""
    repo, config = place.repo, load_config(place.repo)
    if (found := diagnose(repo, place.path)).found_at:
        raise LoopctlError(f"{place.path}: {found.summary}", f"Run `loopctl recover {argument(place.path)}`.")
    repair(repo, config, found, progress=lambda line: None)
    with place.lock(_WAIT_SECONDS):
        save_locked(place, config, reason="before removal")
