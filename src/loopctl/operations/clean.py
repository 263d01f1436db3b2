"""Removing what finished and orphaned loops left behind, without losing any of their work."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass

from loopctl.checkpoints.loop_files import forget_loop_files, read_loop_files
from loopctl.checkpoints.retention import drop_old
from loopctl.checkpoints.save.unsaved_files import unsaved_files
from loopctl.config import Config
from loopctl.driver.lease import busy, loop_lock, worktree_lock
from loopctl.driver.liveness import Drivers
from loopctl.driver.outbox import move_handed_in
from loopctl.errors import BusyError, LoopctlError
from loopctl.git.program import try_git
from loopctl.loops.discovery import Entry, Loss, find_loops
from loopctl.loops.documents import Documents
from loopctl.loops.editing import state_path
from loopctl.loops.places import default_branch
from loopctl.loops.record import Record, loop_folder
from loopctl.loops.save_state import save_worktree
from loopctl.operations.orphaned_worktrees import is_loop_worktree, orphaned_worktrees
from loopctl.repository import Repository, is_inside
from loopctl.system.process_tree import end_processes
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees, diagnose
from loopctl.worktrees.lifecycle import half_retired, retire_worktree
from loopctl.worktrees.repair.repair import repair


@dataclass(frozen=True)
class Removal:
    entry: Entry | None
    """None for a worktree that has no loop."""
    worktree: str
    """Empty where it stays."""
    unsaved: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class CleanPlan:
    removals: tuple[Removal, ...]
    removed: tuple[str, ...]
    """Worktrees that git has forgotten, and that `status` and `doctor` would report for good."""
    branches: tuple[str, ...]
    kept: tuple[str, ...]
    """What stays, and why."""
    checkpoints: int


def plan_clean(repo: Repository, config: Config, entries: list[Entry], named: Entry | None) -> CleanPlan:
    drivers = Drivers(repo)
    if named and (driver := drivers.live(named)):
        raise busy(named.id, driver, forceable=False)
    if named and named.problem and not named.record.key:
        raise named.problem
    over = [named] if named else [entry for entry in entries if _is_over(entry)]
    kept = [f"{entry.id}: {driver} is still there" for entry in over if (driver := drivers.live(entry))]
    going = [entry for entry in over if not drivers.live(entry)]
    staying = [entry for entry in entries if not any(entry is other for other in going)]
    needed = {path for entry in staying for path in (entry.worktree, repo.absolute(entry.record.home))}
    orphans = [] if named else orphaned_worktrees(repo, entries)

    removals: list[Removal] = []
    for entry, path in [*((entry, entry.worktree) for entry in going), *((None, path) for path in orphans)]:
        is_ours = path in repo.linked_worktrees() and path not in needed and _was_made_for(repo, entry, path)
        if is_ours and (why := _why_it_stays(repo, drivers, path)):
            kept.append(f"{repo.shown(path)}: {why}")
        elif is_ours:
            needed.add(path)
            removals.append(Removal(entry, path, _unsaved(repo, config, path)))
        elif entry:
            removals.append(Removal(entry, ""))

    theirs = {removal.entry.branch for removal in removals if removal.entry}
    branches, unmerged = _loop_branches(repo, {removal.worktree for removal in removals})
    wanted = {name for name in branches + unmerged if name in theirs or not named} - {e.branch for e in staying}
    kept += [f"branch {name}: it has unmerged commits" for name in unmerged if name in wanted]
    old = 0 if named else drop_old(repo, config, dry_run=True)
    gone = (found.path for found in damaged_worktrees(repo) if not os.path.lexists(found.path) and not found.found_at)
    unlisted = {*gone, *half_retired(repo)}.difference(needed, repo.linked_worktrees())
    removed = sorted(unlisted & {named.worktree} if named else unlisted)
    return CleanPlan(
        tuple(removals), tuple(removed), tuple(name for name in branches if name in wanted), tuple(kept), old
    )


def apply_clean(repo: Repository, config: Config, plan: CleanPlan) -> list[str]:
    """Returns what had to be left after all."""
    left = []
    for removal in plan.removals:
        try:
            _remove(repo, config, removal)
        except LoopctlError as error:
            left.append(f"{removal.entry.id if removal.entry else repo.shown(removal.worktree)}: {error.message}")
    for path in plan.removed:
        if not os.path.lexists(path):
            retire_worktree(repo, path)
    # git checks again that the branch is merged, and checked out nowhere.
    refused = [name for name in plan.branches if try_git(repo.root, "branch", "--delete", "--", name) is None]
    if plan.checkpoints:
        drop_old(repo, config)
    return left + [f"branch {name}: git would not delete it" for name in refused]


def archive_folder(repo: Repository, record: Record) -> str:
    return repo.data("archive", record.key)


def _is_over(entry: Entry) -> bool:
    return entry.loss in (Loss.VANISHED, Loss.OVERWRITTEN) or (entry.finished and not entry.problem)


def _was_made_for(repo: Repository, entry: Entry | None, path: str) -> bool:
    """A loop may merely have run in a worktree of the user's own, as ralph loops do."""
    return is_loop_worktree(repo, path) or bool(entry and entry.branch and path != repo.absolute(entry.record.home))


def _why_it_stays(repo: Repository, drivers: Drivers, path: str) -> str:
    worktrees = repo.linked_worktrees()
    if os.path.exists(os.path.join(worktrees[path], "locked")):
        return "it is locked; see `git worktree unlock`"
    if any(other != path and is_inside(other, path) for other in worktrees):
        return "another worktree lies inside it"
    if driver := drivers.live(Entry("", Record(""), path)):
        return f"{driver} is still there"
    diagnosis = diagnose(repo, path)
    return "" if diagnosis.healthy or diagnosis.vanished else f"{diagnosis.summary}; see `loopctl recover`"


def _unsaved(repo: Repository, config: Config, path: str) -> tuple[tuple[str, str], ...]:
    return tuple(unsaved_files(repo, config, path)) if os.path.isdir(path) else ()


def _loop_branches(repo: Repository, leaving: set[str]) -> tuple[list[str], list[str]]:
    """The merged and the unmerged `loop/` branches that no remaining worktree has checked out."""

    def branches(which: str) -> list[str]:
        prefix = f"refs/heads/{default_branch('')}"
        listing = try_git(repo.root, "for-each-ref", which, "--format=%(refname:lstrip=2)%00%(worktreepath)%00", prefix)
        words = (listing or "").split("\0")
        places = zip(words[::2], words[1::2], strict=False)
        return [name.lstrip("\n") for name, place in places if not place or os.path.realpath(place) in leaving]

    return branches("--merged=HEAD"), branches("--no-merged=HEAD")


def _remove(repo: Repository, config: Config, removal: Removal) -> None:
    entry, path = removal.entry, removal.worktree
    with ExitStack() as locks:
        if entry:
            locks.enter_context(loop_lock(repo, entry.record.key, entry.id))
            now = next((other for other in find_loops(repo) if other.record.key == entry.record.key), None)
            if not now or (vars(now.record), now.loss) != (vars(entry.record), entry.loss):
                raise BusyError("it changed after the plan was made")
            end_processes(entry.record.run, entry.record.child)
        if path:
            locks.enter_context(worktree_lock(repo, path))
            _remove_worktree(repo, config, removal)
        if entry:
            _archive(repo, entry)


def _remove_worktree(repo: Repository, config: Config, removal: Removal) -> None:
    path = removal.worktree
    if Drivers(repo).live(Entry("", Record(""), path)) or set(_unsaved(repo, config, path)) - set(removal.unsaved):
        raise BusyError("it changed after the plan was made")
    # Staged work and detached commits of a deleted worktree survive in git's leftovers, which are about to go.
    if repair(repo, config, diagnose(repo, path), progress=lambda line: None).path != path:
        raise BusyError("its worktree had only been moved, and is reattached now")
    left_out = dict(save_worktree(repo, config, path, reason="clean").left_out)
    if unnamed := [name for name in left_out.keys() - dict(removal.unsaved).keys() if not os.path.isabs(name)]:
        raise LoopctlError(f"{unnamed[0]} could not be checkpointed ({left_out[unnamed[0]]})")
    retire_worktree(repo, path)


def _archive(repo: Repository, entry: Entry) -> None:
    """The state, and whatever else exists nowhere else, stay readable as plain files. The record goes last."""
    record = entry.record
    archive = Documents(os.path.realpath(archive_folder(repo, record)))
    files, state = read_loop_files(repo, record.key), state_path(repo, record)
    if has_state := entry.loss in (None, Loss.CORRUPT) and os.path.isfile(state):
        with open(state, "rb") as file:
            files[os.path.basename(state)] = file.read()
    for name, data in files.items():
        archive.write_keeping_old(name, data)  # An earlier loop of this name may be archived there.
    archive.flush()
    if has_state:
        os.unlink(state)
    move_handed_in(repo, record, os.path.join(archive.folder, "outbox"))
    forget_loop_files(repo, record.key)
    if os.path.isdir(loop_folder(repo, record.key)):
        shutil.rmtree(loop_folder(repo, record.key))
