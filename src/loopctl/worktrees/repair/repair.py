"""Repair a worktree: diagnose, apply the one remedy for that damage, and diagnose again."""

import os
from collections.abc import Callable

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import read_extras
from loopctl.checkpoints.restore.rebase_work import carry
from loopctl.checkpoints.restore.restore import apply_carried
from loopctl.checkpoints.save.save import save_locked
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git import worktree_files
from loopctl.git.objects import diff_index
from loopctl.repository import Repository
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose
from loopctl.worktrees.repair import in_place
from loopctl.worktrees.repair.empty_objects import rehash
from loopctl.worktrees.repair.receipt import Receipt, with_age
from loopctl.worktrees.repair.recreate import rebuild

_REBUILT = (Damage.DELETED, Damage.GONE, Damage.BARE_FOLDER)
_REMEDIES = {
    Damage.HALF_CHECKOUT: in_place.finish_checkout,
    Damage.UNLISTED: in_place.adopt,
    Damage.UNLINKED: in_place.relink,
    Damage.MOVED: in_place.relink,
    Damage.REPOSITORY_MOVED: in_place.relink,
    Damage.REPOSITORY_COPIED: in_place.relink,
    Damage.BRANCH_DELETED: in_place.recreate_branch,
    Damage.BROKEN_HEAD: in_place.rewrite_head,
    Damage.BROKEN_INDEX: in_place.rebuild_index,
    Damage.EMPTY_OBJECTS: rehash,
}


def repair(
    repo: Repository, config: Config, diagnosis: Diagnosis, *, progress: Callable[[str], None], wait: float = 30.0
) -> Receipt:
    """Changes nothing in a healthy worktree. Raises for damage that is left to the user."""
    receipt = Receipt(diagnosis.path)
    found = diagnosis
    visited = set()
    while not found.healthy and receipt.path not in visited:
        visited.add(receipt.path)
        place = WorktreeStore(repo, receipt.path)
        with place.lock(wait):
            found = _repair_here(place, config, diagnosis, receipt, progress)
        if found.found_at:
            receipt.path = found.found_at
    receipt.branch = found.branch
    receipt.notes += found.notes
    for checkpoint in history.pinned(repo, receipt.path):
        if not any(checkpoint.id in note for note in receipt.notes):
            held = f"The pinned {with_age(checkpoint)} has work that is not here"
            receipt.notes.append(f"{held}: `loopctl restore {checkpoint.id}`")
    return receipt


def bring_back_work(repo: Repository, config: Config, path: str, *, wait: float = 30.0) -> Receipt | None:
    """After the user's own `git worktree add`: give the new worktree the work that its branch's last one lost."""
    place = WorktreeStore(repo, path)
    with place.lock(wait):
        git = place.worktree_git()
        branch, birth = worktree_files.head_branch(git.git_dir), worktree_files.birth_of(git.git_dir)
        saved = branches.work_for(place, branch) if branch and place.record().get("birth", "") != birth else None
        if not saved or not saved.changes or git.run("status", "--porcelain", "--untracked-files=no"):
            return None
        receipt = Receipt(place.path, branch, wrong=["the branch's earlier worktree was lost with uncommitted work"])
        pins.pin(place, saved.ref, saved.commit)
        if saved.key != place.key:
            pins.move_history(WorktreeStore(repo, history.worktree_of(repo, saved)), place)
        extras = read_extras(git, saved)
        carried = carry(git, saved, extras, git.commit_of("HEAD"), leftover=False)
        if carried.refusal:
            save_locked(place, config, reason="new worktree")
            receipt.held_back(saved, carried.refusal)
            return receipt
        skipped = apply_carried(place, config, saved, extras, carried)
        receipt.brought_back(saved, saved.changes - len(skipped))
        receipt.not_restored += [*skipped.items(), *extras.left_out.items()]
        return receipt


def _repair_here(
    place: WorktreeStore, config: Config, first: Diagnosis, receipt: Receipt, progress: Callable[[str], None]
) -> Diagnosis:
    """Ends with a healthy worktree, or with one that has moved."""
    repo, branch, applied = place.repo, first.asked_branch, set()
    if place.path != first.path and not branch and (last := history.newest(WorktreeStore(repo, first.path))):
        branch = "" if worktree_files.git_dir_of(repo, place.path) or last.detached else last.branch
    while not (found := diagnose(repo, place.path, branch, claim=first.claim)).healthy:
        if found.damage is Damage.WRONG_BRANCH and receipt.changed:
            receipt.notes.append(f"{found.summary[0].upper()}{found.summary[1:]}. {found.remedy}")
            return found
        if not found.repairable:
            raise as_error(repo, found)
        if found.damage in applied:
            raise LoopctlError(f"{place.path}: {found.summary}, and repairing it did not help", "See `git fsck`.")
        receipt.damage.append(found.damage.value)
        receipt.wrong.append(found.summary)
        if found.found_at:
            return found
        applied.add(found.damage)
        progress(f"Repairing {repo.shown(place.path)}: {found.remedy}")
        if found.damage in _REBUILT:
            rebuild(place, found, receipt, progress)
        else:
            _REMEDIES[found.damage](place, found, receipt)
    if place.path != first.path:
        _follow_move(WorktreeStore(repo, first.path), place, found.git_dir)
    if applied.intersection(_REBUILT) and not _matches_newest(place, receipt):
        save_locked(place, config, reason="recovered")
    return found


def _follow_move(old: WorktreeStore, new: WorktreeStore, git_dir: str) -> None:
    if history.newest(old):
        pins.move_history(old, new)
        new.note(birth=worktree_files.mark_birth(git_dir), admin=os.path.basename(git_dir))


def _matches_newest(place: WorktreeStore, receipt: Receipt) -> bool:
    """Then a second loss can be mended in the same way, and no save is needed."""
    back = receipt.checkpoint
    if not back or back != history.newest(place):
        return False
    git = place.worktree_git()
    return back.head == git.commit_of("HEAD") and not diff_index(git, back.index)
