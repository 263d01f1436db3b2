"""Repair a worktree: diagnose, apply the one remedy for that damage, and diagnose again."""

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.save import save_locked
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git import admin_files
from loopctl.git.objects import diff_index
from loopctl.repository import Repository
from loopctl.system.printable import counted
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose
from loopctl.worktrees.furnish.ignore_rules import NOT_IGNORED
from loopctl.worktrees.furnish.lend import put_back_loans
from loopctl.worktrees.furnish.origin import move_origin
from loopctl.worktrees.repair.back_to_branch import CannotReturnError, return_to_branch
from loopctl.worktrees.repair.broken_index import rewrite_index
from loopctl.worktrees.repair.empty_objects import rewrite_objects
from loopctl.worktrees.repair.half_checkout import finish_checkout
from loopctl.worktrees.repair.head_and_branch import recreate_branch, rewrite_head
from loopctl.worktrees.repair.link_files import note_admin
from loopctl.worktrees.repair.put_back_files import put_back_files, put_back_what_the_last_save_missed
from loopctl.worktrees.repair.receipt import Receipt, with_age
from loopctl.worktrees.repair.recreate import recreate
from loopctl.worktrees.repair.relink import register_again, relink
from loopctl.worktrees.repair.staging_folder import Progress

_NEEDS_RECREATING = {Damage.DELETED, Damage.GONE, Damage.BARE_FOLDER}
_MAY_FOLLOW_A_DELETION = {*_NEEDS_RECREATING, Damage.UNLINKED, Damage.UNLISTED}
_REMEDIES_IN_PLACE = {
    Damage.HALF_CHECKOUT: finish_checkout,
    Damage.HALF_DELETED: put_back_files,
    Damage.UNLISTED: register_again,
    Damage.UNLINKED: relink,
    Damage.MOVED: relink,
    Damage.REPOSITORY_MOVED: relink,
    Damage.REPOSITORY_COPIED: relink,
    Damage.BRANCH_DELETED: recreate_branch,
    Damage.LEFT_BRANCH: return_to_branch,
    Damage.BROKEN_HEAD: rewrite_head,
    Damage.BROKEN_INDEX: rewrite_index,
    Damage.EMPTY_OBJECTS: rewrite_objects,
}


def repair(
    repo: Repository, config: Config, diagnosis: Diagnosis, *, progress: Progress, wait: float = 30.0
) -> Receipt:
    """Repair all of a worktree's damage, following it if it has moved. Raise for damage that is left to the user."""
    receipt = Receipt(diagnosis.path)
    latest = diagnosis
    visited = set()
    while not latest.healthy and receipt.path not in visited:
        visited.add(receipt.path)
        store = WorktreeStore(repo, receipt.path)
        with store.lock(wait):
            latest = _repair_at(store, config, diagnosis, receipt, progress)
        if latest.found_at:
            receipt.path = latest.found_at
    receipt.branch = latest.branch
    receipt.notes += latest.notes
    _mention_pinned_work(repo, receipt)
    return receipt


def bring_back_to_branch(
    repo: Repository, config: Config, worktree: str, branch: str, base_branch: str
) -> Receipt | None:
    """Put a loop's worktree back on the loop's branch, with its work. Return None if it is there, or is missing.

    Where that takes a person, this raises CannotReturnError and leaves the worktree as it is.
    """
    diagnosis = diagnose(repo, worktree, branch, loops_base=base_branch)
    if diagnosis.damage is Damage.WRONG_BRANCH:
        raise CannotReturnError(f"{repo.shown(worktree)}: {diagnosis.summary}", diagnosis.remedy)
    if diagnosis.damage is not Damage.LEFT_BRANCH:
        return None
    return repair(repo, config, diagnosis, progress=lambda text: None)


def _repair_at(
    store: WorktreeStore, config: Config, first: Diagnosis, receipt: Receipt, progress: Progress
) -> Diagnosis:
    """Apply remedies at one path, until the worktree is healthy or turns out to be elsewhere."""
    repo = store.repo
    branch = _expected_branch(store, first)
    repaired: set[Damage] = set()
    while True:
        may_lack_files = first.check_files or bool(repaired & _MAY_FOLLOW_A_DELETION)
        check_files = may_lack_files and not receipt.has_every_file
        diagnosis = diagnose(
            repo, store.path, branch, claim=first.claim, check_files=check_files, loops_base=first.loops_base
        )
        if diagnosis.healthy:
            break
        if diagnosis.damage is Damage.WRONG_BRANCH and receipt.changed:
            receipt.notes.append(f"{_capitalized(diagnosis.summary)}. {diagnosis.remedy}")
            return diagnosis
        if not diagnosis.repairable:
            raise as_error(repo, diagnosis)
        if diagnosis.damage in repaired:
            raise LoopctlError(f"{store.path}: {diagnosis.summary}, and repairing it did not help", "See `git fsck`.")
        receipt.damage.append(diagnosis.damage.value)
        receipt.wrong.append(diagnosis.summary)
        if diagnosis.found_at:
            return diagnosis
        if diagnosis.damage is Damage.LEFT_BRANCH:
            save_locked(store, config, Occasion("off its branch"))  # Switching may replace an ignored file.
        _apply_remedy(store, diagnosis, receipt, progress)
        repaired.add(diagnosis.damage)
    if store.path != first.path:
        _take_checkpoints_along(WorktreeStore(repo, first.path), store, diagnosis.git_dir)
    _put_back_the_rest_and_save(store, config, repaired, receipt)
    return diagnosis


def _put_back_the_rest_and_save(store: WorktreeStore, config: Config, repaired: set[Damage], receipt: Receipt) -> None:
    """What came back must be in the newest checkpoint, so that a second loss can be repaired in the same way."""
    has_more_files = Damage.HALF_DELETED in repaired
    was_recreated = bool(repaired & _NEEDS_RECREATING)
    if was_recreated and not has_more_files:
        has_more_files = put_back_what_the_last_save_missed(store, receipt)
    # This comes last, so that a lent file as the agent left it wins over the user's.
    if repaired & {*_MAY_FOLLOW_A_DELETION, Damage.HALF_DELETED}:
        _put_back_loans(store, receipt)
    if has_more_files or (was_recreated and not _matches_newest_checkpoint(store, receipt.checkpoint)):
        save_locked(store, config, Occasion("recovered"))


def _expected_branch(store: WorktreeStore, first: Diagnosis) -> str:
    """Return the branch that was asked for, or for a moved folder that lost its link, the one it was saved on."""
    if first.asked_branch or store.path == first.path:
        return first.asked_branch
    last = history.newest(WorktreeStore(store.repo, first.path))
    if not last or last.detached or admin_files.git_dir_of(store.repo, store.path):
        return ""
    return last.branch


def _apply_remedy(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt, progress: Progress) -> None:
    progress(f"Repairing {store.repo.shown(store.path)}: {diagnosis.remedy}")
    if diagnosis.damage in _NEEDS_RECREATING:
        recreate(store, diagnosis, receipt, progress)
    else:
        _REMEDIES_IN_PLACE[diagnosis.damage](store, diagnosis, receipt)


def _put_back_loans(store: WorktreeStore, receipt: Receipt) -> None:
    copied, lost, not_ignored = put_back_loans(store)
    if copied:
        receipt.restored.append(f"{counted(len(copied), 'lent file')} from your checkout")
    receipt.add_left_out(dict.fromkeys(lost, "it was lent, and your checkout no longer has it"))
    receipt.add_left_out(dict.fromkeys(not_ignored, NOT_IGNORED))


def _take_checkpoints_along(old: WorktreeStore, new: WorktreeStore, admin: str) -> None:
    move_origin(old, new)
    if history.newest(old):
        pins.move_history(old, new)
        note_admin(new, admin)


def _matches_newest_checkpoint(store: WorktreeStore, restored: Checkpoint | None) -> bool:
    if not restored or restored != history.newest(store):
        return False
    git = store.worktree_git()
    return restored.head == git.commit_of("HEAD") and not diff_index(git, restored.index)


def _mention_pinned_work(repo: Repository, receipt: Receipt) -> None:
    for checkpoint in history.pinned(repo, receipt.path):
        if not any(checkpoint.id in note for note in receipt.notes):
            held = f"The pinned {with_age(checkpoint)} has work that is not here"
            receipt.notes.append(f"{held}: `loopctl restore {checkpoint.id}`")


def _capitalized(text: str) -> str:
    return text[0].upper() + text[1:]
