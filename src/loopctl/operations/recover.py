"""What `recover` does: choose the worktrees, then repair each or say what a repair would do."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from loopctl.checkpoints import history
from loopctl.config import Config
from loopctl.errors import LoopctlError, explained
from loopctl.repository import Repository
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.diagnose import as_error, damaged_worktrees, diagnose, is_known
from loopctl.worktrees.diagnose.lost_tips import find_tip
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.repair import repair
from loopctl.worktrees.repair.staging_folder import Progress


@dataclass(frozen=True)
class Planned:
    diagnosis: Diagnosis


@dataclass(frozen=True)
class Repaired:
    receipt: Receipt


@dataclass(frozen=True)
class Failed:
    diagnosis: Diagnosis
    error: LoopctlError


Outcome = Planned | Repaired | Failed


class _Worktree(NamedTuple):
    path: str
    branch: str = ""
    """The branch that it should be on, where the user's word for it says which."""


def recover(
    repo: Repository, config: Config, diagnoses: list[Diagnosis], *, dry_run: bool, keep_going: bool, progress: Progress
) -> Iterator[Outcome]:
    """Yield each worktree's outcome as soon as it is known. Without `keep_going`, a failure is raised."""
    for diagnosis in diagnoses:
        try:
            outcome = _recover_one(repo, config, diagnosis, dry_run=dry_run, progress=progress)
        except (LoopctlError, OSError) as error:
            if not keep_going:
                raise
            outcome = Failed(diagnosis, explained(error))
        yield outcome


def _recover_one(
    repo: Repository, config: Config, diagnosis: Diagnosis, *, dry_run: bool, progress: Progress
) -> Outcome:
    if not dry_run:
        return Repaired(repair(repo, config, diagnosis, progress=progress))
    if not diagnosis.repairable:
        raise as_error(repo, diagnosis)
    return Planned(diagnosis)


def diagnose_all(repo: Repository) -> list[Diagnosis]:
    """Diagnose every damaged worktree, and look closely at those of unfinished loops."""
    from loopctl.loops.state_scan import unfinished_loops  # The loop formats are slow to import.

    by_path = {diagnosis.path: diagnosis for diagnosis in damaged_worktrees(repo)}
    for loop in unfinished_loops(repo):
        if loop.worktree == repo.root:
            continue
        if not os.path.exists(os.path.join(loop.worktree, ".git")):
            by_path[loop.worktree] = _diagnose(repo, loop.worktree, loop.branch)
        elif loop.worktree not in by_path and not (diagnosis := _diagnose(repo, loop.worktree)).healthy:
            by_path[loop.worktree] = diagnosis
    return list(by_path.values())


def diagnose_default(repo: Repository, pick: Callable[[list[Diagnosis]], Diagnosis]) -> Diagnosis | None:
    """Diagnose the worktree that a plain `recover` means: the one the user is in, or else the damaged one."""
    here = _diagnose(repo, repo.checkout) if repo.checkout else None
    if here and not here.healthy:
        return here
    damaged = diagnose_all(repo)
    if len(damaged) > 1:
        return pick(damaged)
    if damaged:
        return damaged[0]
    if here and (here.notes or history.pinned(repo, here.path)):
        return here  # It needs no repair, but its receipt has something to say.
    return None


def diagnose_target(repo: Repository, target: str, *, directory: str, branch: str, claim: bool) -> Diagnosis:
    """Diagnose the worktree that a loop's ID, a path from `directory` or a branch names."""
    path = repo.resolve(os.path.join(directory, target))
    if branch:
        branch = branches.known_spelling(repo, branch)
    if is_known(repo, path):
        return _diagnose(repo, path, branch, claim=claim)
    worktree = _find_worktree(repo, target, path, any_path=bool(branch))
    return _diagnose(repo, worktree.path, branch or worktree.branch, claim=claim)


def _diagnose(repo: Repository, path: str, branch: str = "", *, claim: bool = False) -> Diagnosis:
    """Files that are missing from the main checkout are the user's own affair, and `undo` brings them back."""
    return diagnose(repo, path, branch, claim=claim, check_files=path != repo.root)


def _find_worktree(repo: Repository, target: str, path: str, *, any_path: bool) -> _Worktree:
    """Try each meaning of `target`, the surest first. `path` is what it means as a path from where the user is."""
    from loopctl.loops.discovery import find_loops  # The loop formats are slow to import.
    from loopctl.loops.selection import select

    # Messages give paths from the main checkout, wherever the user stands.
    path_as_shown = path if _starts_with_dots(target) else repo.absolute(target)
    loops = [entry for entry in find_loops(repo) if entry.worktree]
    for entry in loops:
        if entry.id == target or entry.worktree in (path, path_as_shown):
            return _Worktree(entry.worktree, entry.branch)
    if is_known(repo, path_as_shown):
        return _Worktree(path_as_shown)
    if any_path:
        return _Worktree(path)
    branch = branches.known_spelling(repo, target.removeprefix("refs/heads/"))
    loop_worktrees = {entry.branch: entry.worktree for entry in loops}
    if branch_path := _path_for_branch(repo, branch, loop_worktrees):
        return _Worktree(branch_path, branch)
    if any(entry.id.startswith(target) for entry in loops):
        entry = select(repo, loops, target, lambda candidates: None)
        return _Worktree(entry.worktree, entry.branch)
    if folder := _unrecorded_worktree(repo, target, path, path_as_shown):
        return _Worktree(folder)
    hint = "`loopctl status` lists them. To make a worktree at a path: `loopctl recover --branch NAME PATH`."
    raise LoopctlError(f"No loop, worktree or branch is called {target}", hint)


def _unrecorded_worktree(repo: Repository, target: str, path: str, path_as_shown: str) -> str:
    """Return the folder that `target` seems to mean though neither git nor loopctl lists it, or "" if none."""
    for folder in (path, path_as_shown):
        if os.path.lexists(os.path.join(folder, ".git")):
            return folder
    if repo.checkout and os.path.normpath(target) == os.curdir:
        return repo.checkout
    return path if branches.branch_named_like(repo, path) else ""


def _starts_with_dots(target: str) -> bool:
    first_part, _, _ = target.partition(os.sep)
    return first_part in (os.curdir, os.pardir)


def _path_for_branch(repo: Repository, branch: str, loop_worktrees: dict[str, str]) -> str:
    """Return where the branch's worktree is, was or should be, or "" if nothing knows such a branch."""
    if not branches.is_branch_name(repo, branch):
        return ""
    if path := branches.holder_of(repo, branch) or loop_worktrees.get(branch):
        return path
    saved = history.newest_on_branch(repo, branch)
    if saved:
        former_path = history.worktree_of(repo, saved)
        if former_path not in (repo.root, *repo.linked_worktrees()):
            return former_path
    if saved or find_tip(repo, branch):
        return os.path.join(repo.root, ".claude", "worktrees", branch.replace("/", "-"))
    return ""
