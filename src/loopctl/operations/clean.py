"""Carry out a plan to remove what loops left behind, without losing any of their work."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from loopctl.checkpoints.loop_files import forget_loop_files, read_loop_files
from loopctl.checkpoints.retention import drop_old
from loopctl.checkpoints.stored_format import CLEAN
from loopctl.config import Config
from loopctl.driver.lease import loop_lock, worktree_lock
from loopctl.driver.liveness import Drivers
from loopctl.driver.outbox import move_all_handed_in
from loopctl.driver.release import end_started_processes
from loopctl.errors import BusyError, LoopctlError, explained
from loopctl.loops.cleaned_loops import remember_cleaned
from loopctl.loops.default_places import default_branch
from loopctl.loops.discovery import LoopEntry, Loss, find_loop
from loopctl.loops.document_folder import Documents
from loopctl.loops.live_plan.copies import own_plan_folder
from loopctl.loops.locked_editing import state_path
from loopctl.loops.record.store import logs_folder, loop_folder
from loopctl.loops.record.stored_keys import encode
from loopctl.loops.save_state import save_worktree
from loopctl.operations.clean_branches import delete_branch, remember_base
from loopctl.operations.clean_plan import CleanPlan, Kept, Removal, files_at_stake
from loopctl.operations.cut_off_start import Start, has_made_its_loop, start_lock, undo_start
from loopctl.operations.remote.forget import forget_if_landed, published_and_done
from loopctl.operations.unlanded_work import forget_answers
from loopctl.remote.link import link_file_of_loop
from loopctl.repository import Repository
from loopctl.system.folder_removal import remove_tree
from loopctl.worktrees.diagnose.diagnose import diagnose
from loopctl.worktrees.remove import remove_leftovers, retire_worktree, stores_with_leftovers
from loopctl.worktrees.repair.repair import repair

_CHANGED_MEANWHILE = "it changed after the plan was made"


def apply_clean(repo: Repository, config: Config, plan: CleanPlan) -> list[Kept]:
    """Returns what had to be left after all."""
    left: list[Kept] = []
    published = published_and_done(repo, [removal.entry for removal in plan.removals if removal.entry])
    # These come first, because removing a loop takes away the signs that its start had made it.
    _undo_starts(repo, config, [start for start in plan.cut_off_starts if has_made_its_loop(repo, start)], left)
    for removal in plan.removals:
        with _noting_failure(left, removal.entry.id if removal.entry else repo.shown(removal.worktree)):
            _remove(repo, config, removal)
    _undo_starts(repo, config, plan.cut_off_starts, left)
    for path in plan.forgotten_worktrees:
        with _noting_failure(left, repo.shown(path)):
            if not os.path.lexists(path):
                retire_worktree(repo, config, path)
    _remove_leftovers(repo, plan, left)
    for branch in plan.branches:
        with _noting_failure(left, f"branch {branch.name}"):
            delete_branch(repo, branch)
    forget_if_landed(repo, config, published)
    if plan.old_checkpoints:
        drop_old(repo, config)
    return left


def archive_folder(repo: Repository, entry: LoopEntry) -> str:
    return repo.data("archive", entry.record.key)


@contextmanager
def _noting_failure(left: list[Kept], subject: str) -> Iterator[None]:
    """Let one thing that can't be removed stop nothing else."""
    try:
        yield
    except (LoopctlError, OSError) as error:
        left.append(Kept(subject, explained(error).message))


def _undo_starts(repo: Repository, config: Config, starts: list[Start], left: list[Kept]) -> None:
    for start in starts:
        with _noting_failure(left, f"what the start of {start.name} left"), start_lock(repo):
            undo_start(repo, config, start)


def _remove_leftovers(repo: Repository, plan: CleanPlan, left: list[Kept]) -> None:
    """Remove the planned staging folders, and report those that this `clean` has had to leave."""
    removed = [removal.worktree for removal in plan.removals]
    for store in stores_with_leftovers(repo):
        if store.path in (*removed, *plan.forgotten_worktrees, *plan.leftovers):
            with _noting_failure(left, repo.shown(store.path)):
                remove_leftovers(store)


def _remove(repo: Repository, config: Config, removal: Removal) -> None:
    with ExitStack() as locks:
        if removal.entry:
            locks.enter_context(loop_lock(repo, removal.entry))
            _check_unchanged(repo, removal.entry)
            end_started_processes(removal.entry.record)
        if removal.worktree:
            locks.enter_context(worktree_lock(repo, removal.worktree))
            _remove_worktree(repo, config, removal)
        if removal.entry:
            remember_cleaned(repo, removal.entry)
            _archive(repo, removal.entry)


def _check_unchanged(repo: Repository, planned: LoopEntry) -> None:
    now = find_loop(repo, planned.record.key)
    if now is None or now.loss != planned.loss or encode(now.record) != encode(planned.record):
        raise BusyError(_CHANGED_MEANWHILE)


def _remove_worktree(repo: Repository, config: Config, removal: Removal) -> None:
    path = removal.worktree
    if Drivers(repo).in_checkout(path) or set(files_at_stake(repo, config, path)) - set(removal.unsaved):
        raise BusyError(_CHANGED_MEANWHILE)
    # Staged work and detached commits of a deleted worktree survive in git's leftovers, which are about to go.
    receipt = repair(repo, config, diagnose(repo, path), progress=lambda text: None)
    if receipt.path != path:
        raise BusyError("its worktree had only been moved, and is reattached now")
    named_in_plan = dict(removal.unsaved)
    for name, why in save_worktree(repo, config, path, reason=CLEAN).left_out:
        # An absolute name is a loop's file outside the worktree, which is not being deleted.
        if name not in named_in_plan and not os.path.isabs(name):
            raise LoopctlError(f"{name} could not be checkpointed ({why})")
    retire_worktree(repo, config, path)


def _archive(repo: Repository, entry: LoopEntry) -> None:
    """Keep the state, and whatever else exists nowhere else, as plain files, and then forget the loop."""
    key = entry.record.key
    files = read_loop_files(repo, key)
    state_file = state_path(repo, entry.record)
    has_state_file = entry.loss in (None, Loss.CORRUPT) and os.path.isfile(state_file)
    if has_state_file:
        with open(state_file, "rb") as file:
            files[os.path.basename(state_file)] = file.read()
    for plan in Path(own_plan_folder(repo, key)).glob("*"):
        files[f"plan/{plan.name}"] = plan.read_bytes()

    archive = Documents(os.path.realpath(archive_folder(repo, entry)))
    for name, data in files.items():
        archive.write_keeping_old(name, data)  # An earlier loop of this name may be archived there.
    archive.flush()
    if has_state_file:
        os.unlink(state_file)
    move_all_handed_in(repo, entry.record, os.path.join(archive.folder, "outbox"))
    forget_loop_files(repo, key)
    forget_answers(repo, key)
    link_file_of_loop(repo, key, entry.id).remove()
    if entry.branch.startswith(default_branch("")):
        remember_base(repo, entry.branch, entry.record.grants.base_branch)
    # The record goes last, so that a `clean` that is killed finds the loop again.
    for folder in (logs_folder(repo, key), loop_folder(repo, key)):
        remove_tree(folder)
