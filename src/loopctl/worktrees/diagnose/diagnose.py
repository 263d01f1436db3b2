"""Name what is wrong with one worktree, or find all that are damaged. `repair/` has a remedy for each answer."""

from dataclasses import replace

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.worktree_store import WorktreeStore, known_stores
from loopctl.errors import LoopctlError
from loopctl.git import admin_files
from loopctl.repository import Repository, real_path
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose import git_dir_damage
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis
from loopctl.worktrees.diagnose.folder_damage import folder_damage
from loopctl.worktrees.diagnose.left_branch import off_branch
from loopctl.worktrees.diagnose.missing_files import half_deleted


def diagnose(
    repo: Repository,
    path: str,
    branch: str = "",
    *,
    claim: bool = False,
    check_files: bool = False,
    loops_base: str | None = None,
) -> Diagnosis:
    """Name the worktree's first damage.

    `branch` is the one that it should be on, if known. `claim` takes a folder of unknown files as the worktree's.
    `check_files` also looks for missing files, which matters only to those who would go on from the worktree.
    `loops_base` says that `branch` is a loop's own, which may be moved to take in work that was done off it. It names
    that loop's base branch, and is empty where that is the main checkout's.
    """
    store = WorktreeStore(repo, path)
    if git_dir := admin_files.git_dir_of(repo, store.path):
        diagnosis = _examine_linked(store, git_dir, branch, check_objects=True, loops_base=loops_base)
        if diagnosis.healthy and check_files:
            diagnosis = half_deleted(store, git_dir) or diagnosis
    else:
        diagnosis = folder_damage(store, branch, claim=claim)
    return replace(diagnosis, asked_branch=branch, claim=claim, check_files=check_files, loops_base=loops_base)


def verify_worktree(repo: Repository, path: str, branch: str) -> None:
    """Raise unless `path` is the top of a worktree of this repository, on `branch` ("" for any)."""
    if git_dir := admin_files.git_dir_of(repo, real_path(path)):
        diagnosis = _examine_linked(WorktreeStore(repo, path), git_dir, branch, check_objects=False)
    else:
        diagnosis = diagnose(repo, path, branch)
    if not diagnosis.healthy:
        raise as_error(repo, diagnosis)


def damaged_worktrees(repo: Repository) -> list[Diagnosis]:
    """Diagnose every damaged worktree. `status` asks this, so files are checked only where a save missed many."""
    diagnoses = []
    for path in _expected_worktrees(repo):
        store = WorktreeStore(repo, path)
        if git_dir := admin_files.git_dir_of(repo, store.path):
            if not git_dir_damage.looks_sound(repo, git_dir):
                diagnoses.append(_examine_linked(store, git_dir, "", check_objects=False))
            elif path != repo.root and pins.pinned_before_mass_deletion(store):
                diagnoses.append(diagnose(repo, path, check_files=True))
        elif not is_retired(store):
            diagnoses.append(diagnose(repo, store.path))
    # A worktree that moved may be found under both of its paths, and is listed under the new one.
    paths = {diagnosis.path for diagnosis in diagnoses}
    return [diagnosis for diagnosis in diagnoses if not diagnosis.healthy and diagnosis.found_at not in paths]


def is_known(repo: Repository, path: str) -> bool:
    """Say whether git or loopctl knows of a worktree at this path, present or not."""
    store = WorktreeStore(repo, path)
    if store.path in (repo.root, *repo.linked_worktrees()):
        return True
    return bool(store.record() or history.newest(store))


def is_retired(store: WorktreeStore) -> bool:
    """Say whether the worktree was removed on purpose, and no other has been made at its path since."""
    retired_birth = store.record().retired
    if not retired_birth:
        return False
    admin = store.repo.linked_worktrees().get(store.path)
    return not admin or admin_files.birth_of(admin) == retired_birth


def as_error(repo: Repository, diagnosis: Diagnosis) -> LoopctlError:
    hint = f"Run `loopctl recover {argument(diagnosis.path)}`." if diagnosis.repairable else diagnosis.remedy
    return LoopctlError(f"{repo.shown(diagnosis.path)}: {diagnosis.summary}", hint)


def _expected_worktrees(repo: Repository) -> list[str]:
    """Return those that git lists, and those it has forgotten whose last checkpoint is the only copy of some work."""
    listed = list(repo.linked_worktrees())
    if not repo.bare:
        listed.insert(0, repo.root)
    forgotten = [store for store in known_stores(repo) if store.path not in listed and not is_retired(store)]
    return listed + [store.path for store in forgotten if history.holds_lost_work(store)]


def _examine_linked(
    store: WorktreeStore, git_dir: str, asked_branch: str, *, check_objects: bool, loops_base: str | None = None
) -> Diagnosis:
    """Diagnose a worktree whose folder and git dir point at each other."""
    if damage := git_dir_damage.head_damage(store, git_dir, asked_branch):
        return damage
    if damage := git_dir_damage.index_damage(store, git_dir):
        return damage
    if check_objects and (damage := git_dir_damage.object_damage(store, git_dir)):
        return damage
    branch = admin_files.branch_of(git_dir)
    if asked_branch and asked_branch != branch:
        return off_branch(store, git_dir, asked_branch, loops_base)
    notes = git_dir_damage.lock_notes(git_dir)
    return Diagnosis(store.path, branch, Damage.NONE, "nothing is wrong", "", git_dir=git_dir, notes=notes)
