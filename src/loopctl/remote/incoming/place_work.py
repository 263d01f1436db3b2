"""Give the work that has arrived a worktree: a new one, or the one that it left from."""

import os
import time
from dataclasses import dataclass

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.newest_cache import discard_newest_cache
from loopctl.checkpoints.stored_format import BEFORE_RESTORE, checkpoint_ref, milliseconds_of
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.admin_files import branch_of, git_dir_of
from loopctl.git.exclude import exclude
from loopctl.git.fast_import import FastImport
from loopctl.git.objects import diff_trees, list_tree
from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.loops.default_places import WORKTREES
from loopctl.loops.formats.registry import excluded_folders
from loopctl.loops.save_state import save_worktree
from loopctl.remote.incoming.contents import Contents
from loopctl.remote.incoming.replace_work import move_branch, replace_work
from loopctl.remote.lfs_content import store_lfs_content
from loopctl.remote.link import Link
from loopctl.system.printable import argument, counted
from loopctl.system.versioned_json import FORMAT_VERSION, to_json
from loopctl.worktrees.diagnose.branches import holder_of
from loopctl.worktrees.diagnose.diagnose import diagnose, is_known, is_retired
from loopctl.worktrees.furnish.origin import read_origin, write_origin
from loopctl.worktrees.repair.receipt import Receipt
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
    if _has_work_of_its_own(store.git(), local, contents, destination.link):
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
    is_pinned = local is not None and _has_work_of_its_own(store.git(), local, contents, destination.link)
    with store.lock(_LOCK_SECONDS):
        if local and is_pinned:
            pins.pin(store, local.ref, local.commit)
        if branch and contents.tip and not exists:
            move_branch(store, branch, contents.tip)
        arrived = _add_checkpoint(store, contents)

    receipt = Receipt(store.path, branch)
    if store.path != repo.root:
        _note_origin(store, contents, destination.first_commit)
    if not exists:
        receipt = repair(repo, config, diagnose(repo, store.path, branch), progress=lambda text: None)
    is_off_its_branch = arrived.head != contents.tip or arrived.branch != branch
    if exists or is_off_its_branch:
        receipt.add_left_out(replace_work(store, config, arrived, branch, contents.tip))
        receipt.restored = [f"{branch or 'HEAD'} at {arrived.head[:10]}", counted(arrived.changes, "uncommitted file")]
        receipt.checkpoint = arrived
    receipt.wrong = [f"its work was on {contents.card.writer.machine}"]
    if local and is_pinned and exists:
        receipt.add_pinned_work(local, "it was done here after the remote's copy was made")
    if withheld := contents.card.summary.withheld:
        why = "secrets and `always_save` files stay on their machine"
        receipt.add_not_restored(counted(withheld, "private file"), why)
    return receipt


def _save(store: WorktreeStore, config: Config) -> Checkpoint:
    saved = save_worktree(store.repo, config, store.path, reason=BEFORE_RESTORE)
    return history.find_checkpoint(store.repo, saved.commit)


def _has_work_of_its_own(git: Git, local: Checkpoint, contents: Contents, link: Link | None) -> bool:
    """Tell whether a checkpoint holds commits or changes that were never published and that have not arrived."""
    arriving = contents.checkpoint
    was_published = link is not None and local.head == link.saved_head
    if local.head and not was_published and not git.is_ancestor(local.head, arriving.base):
        return True
    if link and local.digest == link.saved_digest:
        return False
    if local.has_nested_work:
        return True
    return bool(local.changes and diff_trees(git, local.files, arriving.files))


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
