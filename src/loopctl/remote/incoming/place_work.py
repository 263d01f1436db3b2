"""Give the work that has arrived a worktree: a new one, or the one that it left from."""

import time

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.newest_cache import discard_newest_cache
from loopctl.checkpoints.stored_format import checkpoint_ref, milliseconds_of
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.admin_files import git_dir_of
from loopctl.git.exclude import exclude
from loopctl.git.fast_import import FastImport
from loopctl.git.objects import changed_entries, list_tree
from loopctl.loops.base import tip_of
from loopctl.loops.default_places import WORKTREES
from loopctl.loops.formats.registry import excluded_folders
from loopctl.remote.incoming.arrival_receipt import mention_commits_left, mention_own_work, receipt_of
from loopctl.remote.incoming.contents import Contents
from loopctl.remote.incoming.destination import Destination, save_local_work
from loopctl.remote.incoming.own_work import has_own_work
from loopctl.remote.incoming.replace_work import move_branch, replace_work
from loopctl.remote.lfs_content import store_lfs_content
from loopctl.system.versioned_json import FORMAT_VERSION, to_json
from loopctl.worktrees.diagnose.diagnose import diagnose, is_known, is_retired
from loopctl.worktrees.furnish.origin import read_origin, write_origin
from loopctl.worktrees.repair.receipt import NEVER_SAVED, Receipt
from loopctl.worktrees.repair.repair import repair
from loopctl.worktrees.repair.staging_folder import Progress

_LOCK_SECONDS = 30.0


def place_work(config: Config, destination: Destination, contents: Contents, progress: Progress) -> Receipt:
    """Each step can be repeated, so after a kill this is simply run again."""
    store = destination.store
    repo = store.repo
    exclude(repo, [f"/{folder}/" for folder in (WORKTREES, *excluded_folders())])
    store_lfs_content(repo, contents.lfs_content)
    if destination.link and is_known(repo, store.path) and not is_retired(store):
        repair(repo, config, diagnose(repo, store.path), progress=progress)
    # The worktree may have left its branch, which then has commits that no checkpoint tells of.
    tip_before = tip_of(repo, destination.branch) if destination.link else ""
    if git_dir_of(repo, store.path) is None:
        receipt = _place_in_new_worktree(config, destination, contents)
    else:
        receipt = _place_over_worktree(config, destination, contents)
    if destination.link and tip_before != destination.link.saved_head:
        mention_commits_left(destination, tip_before, contents.tip, receipt)
    return receipt


def _place_in_new_worktree(config: Config, destination: Destination, contents: Contents) -> Receipt:
    """The work becomes the newest checkpoint, from which the usual repair builds a worktree."""
    store, branch = destination.store, destination.branch
    # This pin is not mentioned, since the worktree may have been that of an earlier loop with the same name.
    if left_by_removed_worktree := history.newest(store):
        _pin_if_own_work(destination, left_by_removed_worktree, contents)
    if branch and contents.tip:
        with store.lock(_LOCK_SECONDS):
            move_branch(store, branch, contents.tip)
    arrived = _take_in(destination, contents)

    receipt = receipt_of(store, branch, arrived, contents)
    made = repair(store.repo, config, diagnose(store.repo, store.path, branch), progress=lambda text: None)
    receipt.not_restored += [loss for loss in made.not_restored if loss.why != NEVER_SAVED]
    receipt.notes += made.notes
    is_off_its_branch = arrived.head != contents.tip or arrived.branch != branch
    if is_off_its_branch:
        receipt.add_left_out(replace_work(store, config, arrived, branch, contents.tip))
    return receipt


def _place_over_worktree(config: Config, destination: Destination, contents: Contents) -> Receipt:
    store, branch = destination.store, destination.branch
    local = save_local_work(store, config)
    is_pinned = _pin_if_own_work(destination, local, contents)
    arrived = _take_in(destination, contents)

    receipt = receipt_of(store, branch, arrived, contents)
    receipt.add_left_out(replace_work(store, config, arrived, branch, contents.tip))
    if is_pinned:
        mention_own_work(config, destination, local, contents, receipt)
    return receipt


def _pin_if_own_work(destination: Destination, local: Checkpoint, contents: Contents) -> bool:
    store = destination.store
    if not has_own_work(store.git(), local, contents.checkpoint, destination.link):
        return False
    with store.lock(_LOCK_SECONDS):
        pins.pin(store, local.ref, local.commit)
    return True


def _take_in(destination: Destination, contents: Contents) -> Checkpoint:
    store = destination.store
    with store.lock(_LOCK_SECONDS):
        arrived = _add_checkpoint(store, contents)
    if store.path != store.repo.root:
        _note_origin(store, contents, destination.first_commit)
    return arrived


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
    tracked = changed_entries(git, sent.base, sent.commit)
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
