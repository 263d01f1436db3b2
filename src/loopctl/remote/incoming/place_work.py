"""Give the work that has arrived a worktree: a new one, or the one that it left from."""

import os
import time
from dataclasses import dataclass

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.newest_cache import discard_newest_cache
from loopctl.checkpoints.stored_format import BEFORE_RESTORE, ID_LENGTH, checkpoint_ref, milliseconds_of
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.admin_files import branch_of, git_dir_of
from loopctl.git.exclude import exclude
from loopctl.git.fast_import import FastImport
from loopctl.git.objects import diff_trees, list_tree
from loopctl.git.refs import list_refs
from loopctl.loops.default_places import WORKTREES
from loopctl.loops.formats.registry import excluded_folders
from loopctl.loops.save_state import save_worktree
from loopctl.remote.incoming.contents import Contents
from loopctl.remote.incoming.own_work import commit_own_changes, has_own_work
from loopctl.remote.incoming.replace_work import move_branch, replace_work
from loopctl.remote.lfs_content import store_lfs_content
from loopctl.remote.link import Link
from loopctl.system.printable import argument, counted
from loopctl.system.versioned_json import FORMAT_VERSION, to_json
from loopctl.worktrees.diagnose.branches import holder_of
from loopctl.worktrees.diagnose.diagnose import diagnose, is_known, is_retired
from loopctl.worktrees.furnish.origin import read_origin, write_origin
from loopctl.worktrees.repair.receipt import NEVER_SAVED, Receipt, age_in_words
from loopctl.worktrees.repair.repair import repair
from loopctl.worktrees.repair.staging_folder import Progress

_LOCK_SECONDS = 30.0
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
    local = _save(store, config)
    if local.head and branch_of(store.worktree_git().git_dir) != destination.branch:
        raise LoopctlError(
            f"{problem}, which is not on its branch {destination.branch}", f"Switch to that, {elsewhere}."
        )
    if has_own_work(store.git(), local, contents.checkpoint, destination.link):
        raise LoopctlError(f"{problem}, which has work that the remote lacks", f"Put that aside, {elsewhere}.")


def place_work(config: Config, destination: Destination, contents: Contents, progress: Progress) -> Receipt:
    """Each step can be repeated, so after a kill this is simply run again."""
    store, branch = destination.store, destination.branch
    repo = store.repo
    exclude(repo, [f"/{folder}/" for folder in (WORKTREES, *excluded_folders())])
    store_lfs_content(repo, contents.lfs_content)
    if destination.link and is_known(repo, store.path) and not is_retired(store):
        repair(repo, config, diagnose(repo, store.path), progress=progress)

    exists = git_dir_of(repo, store.path) is not None
    local = _save(store, config) if exists else history.newest(store)
    is_pinned = local is not None and has_own_work(store.git(), local, contents.checkpoint, destination.link)
    with store.lock(_LOCK_SECONDS):
        if local and is_pinned:
            pins.pin(store, local.ref, local.commit)
        if branch and contents.tip and not exists:
            move_branch(store, branch, contents.tip)
        arrived = _add_checkpoint(store, contents)

    receipt = _receipt_of(store, branch, arrived, contents)
    if store.path != repo.root:
        _note_origin(store, contents, destination.first_commit)
    if not exists:
        made = repair(repo, config, diagnose(repo, store.path, branch), progress=lambda text: None)
        receipt.not_restored += [loss for loss in made.not_restored if loss.why != NEVER_SAVED]
        receipt.notes += made.notes
    is_off_its_branch = arrived.head != contents.tip or arrived.branch != branch
    if exists or is_off_its_branch:
        receipt.add_left_out(replace_work(store, config, arrived, branch, contents.tip))
    if local and is_pinned and exists:
        _mention_own_work(config, destination, local, contents, receipt)
    return receipt


def _receipt_of(store: WorktreeStore, branch: str, arrived: Checkpoint, contents: Contents) -> Receipt:
    card = contents.card
    receipt = Receipt(store.path, branch, checkpoint=arrived, came_from=card.writer.machine or "another machine")
    sent_at = int(store.git().text("log", "-1", "--no-show-signature", "--format=%ct", card.parcel, "--") or 0)
    age = f"sent {age_in_words(time.time() - min(sent_at, time.time()))} ago by that machine's clock"
    if arrived.head:
        receipt.restored.append(f"{branch or 'HEAD'} at {arrived.head[:ID_LENGTH]}")
    receipt.restored.append(f"{counted(arrived.changes, 'uncommitted file')}, {age}")
    if card.term:
        receipt.add_not_restored("edits made after that", "its driver was cut off")
    if withheld := card.summary.withheld:
        why = "secrets and `always_save` files stay on their machine"
        receipt.add_not_restored(counted(withheld, "private file"), why)
    return receipt


def _mention_own_work(
    config: Config, destination: Destination, local: Checkpoint, contents: Contents, receipt: Receipt
) -> None:
    git = destination.store.git()
    commit, files = commit_own_changes(git, config, local, contents.checkpoint, destination.link)
    receipt.add_not_restored("what was done here since the work left", f"it is pinned, as checkpoint {local.id}")
    if local.head and not git.is_ancestor(local.head, contents.checkpoint.base):
        commits = f"{contents.checkpoint.base[:ID_LENGTH]}..{local.head[:ID_LENGTH]}"
        receipt.notes.append(f"Commits that were made here have left the branch: `git log {commits}`")
    if commit:
        receipt.notes.append(
            f"To add the changes to {counted(files, 'file')}, committed or not:"
            f" `git -C {argument(receipt.path)} cherry-pick -n {commit[:ID_LENGTH]}`"
        )
    receipt.notes.append(f"Once it is no longer needed: `loopctl checkpoints --unpin {local.id}`")


def _save(store: WorktreeStore, config: Config) -> Checkpoint:
    saved = save_worktree(store.repo, config, store.path, reason=BEFORE_RESTORE)
    return history.find_checkpoint(store.repo, saved.commit)


def _add_checkpoint(store: WorktreeStore, contents: Contents) -> Checkpoint:
    """It gets its name from this machine's clock, and a reason that says where it is from, whatever its own says."""
    sent = contents.checkpoint
    summary = {
        "version": FORMAT_VERSION,
        "head": sent.head,
        "branch": sent.branch,
        "detached": bool(sent.detached),
        "changes": sent.changes,
        "reason": f"from {contents.card.writer.machine}",
        "worktree": store.repo.relative(store.path),
        "nested_work": bool(sent.has_nested_work),
    }
    newest = history.newest(store)
    moment = max(int(time.time() * 1000), milliseconds_of(newest.ref) + 1 if newest else 0)
    ref = checkpoint_ref(store.refs, moment)
    git = store.git()
    parents = git.text("rev-parse", f"{sent.commit}^@").split()
    tracked = {path: entry for path, (_, entry) in diff_trees(git, sent.base, sent.commit).items()}
    store.note(retired="")
    discard_newest_cache(store)
    with FastImport(git) as stream:
        mark = stream.commit(f"loopctl checkpoint\n\n{to_json(summary)}\n", parents, tracked)
        return history.checkpoint_at(git, ref, stream.finish(mark, {ref: mark}))


def _note_origin(store: WorktreeStore, contents: Contents, first_commit: str) -> None:
    """A loan that the work lacks would be copied from the user's checkout, so the sender could name any file there."""
    loans = contents.loans
    present = list_tree(store.git(), contents.checkpoint.files, *loans) if loans else {}
    origin = read_origin(store)
    arrived = {path: digest for path, digest in loans.items() if path in present}
    origin.lent |= arrived
    origin.ignored = sorted({*origin.ignored, *arrived.keys() & contents.ignored_loans})
    origin.cited = sorted({*origin.cited, *arrived})
    origin.base = first_commit or origin.base
    write_origin(store, origin)
