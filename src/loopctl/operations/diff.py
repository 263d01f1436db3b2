"""Compare a checkpoint with its worktree or with the commit that it was made at, or a loop with its base."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.save.preview import as_checkpoint, preview
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.admin_files import git_dir_of
from loopctl.git.plumbing import Git, split_fields
from loopctl.operations.checkpoint_selection import Selection, current_store
from loopctl.repository import Repository, is_inside, real_path

if TYPE_CHECKING:
    from loopctl.loops.discovery import LoopEntry


class Change(Enum):
    ADDED = "added"
    DELETED = "deleted"
    MODIFIED = "modified"


@dataclass(frozen=True)
class DiffStyle:
    stat: bool
    """Whether to list the files without their lines."""
    full_ids: bool
    """Whether to spell out object ids, by which `git apply` finds a binary file's content."""


@dataclass(frozen=True)
class Difference:
    files: dict[str, Change]
    text: bytes
    """What git prints of it."""


@dataclass(frozen=True)
class Comparison:
    checkpoint: Checkpoint
    worktree: str
    difference: Difference
    shows_work: bool
    """Whether this is the work that the checkpoint holds, and not what has changed since."""
    for_lack_of_worktree: bool = False
    """Whether it shows that work only because the worktree is missing or damaged."""


@dataclass(frozen=True)
class LoopComparison:
    loop_id: str
    worktree: str
    against: str
    """The commit at which its work begins, or with `shows_work` its last."""
    difference: Difference
    shows_work: bool
    """Whether this is only what is uncommitted."""
    not_compared: dict[str, str]
    """The paths whose changes are not in it, with the reasons."""
    lacks_worktree: bool
    checkpoint: Checkpoint | None
    """The one that stands in for a missing worktree."""
    paths: list[str]
    """Those that were asked for, if any."""


def diff(
    repo: Repository, config: Config, selection: Selection, style: DiffStyle, *, work: bool
) -> Comparison | LoopComparison:
    """Return what changed since the selected checkpoint, or with `work` the work that it holds. This writes nothing.

    An ID that is no checkpoint's is a loop's.
    """
    if selection.checkpoint_id:
        try:
            checkpoint = history.find_checkpoint(repo, selection.checkpoint_id)
        except history.NoSuchCheckpointError:
            entry = _loop_called(repo, selection.checkpoint_id)
            return _diff_of_loop(repo, config, entry, selection, style, work=work)
    else:
        checkpoint = history.default_checkpoint(current_store(repo))
    store = WorktreeStore(repo, history.worktree_of(repo, checkpoint))
    paths = selection.paths_within(store)
    if work or not git_dir_of(repo, store.path):
        difference = _compare(store.git(), checkpoint.base, checkpoint.files, paths, style)
        return Comparison(checkpoint, store.path, difference, shows_work=True, for_lack_of_worktree=not work)
    with preview(store, config) as snapshot:
        difference = _compare(snapshot.git, checkpoint.files, as_checkpoint(snapshot).files, paths, style)
    return Comparison(checkpoint, store.path, difference, shows_work=False)


def diff_tree(git: Git, old: str, new: str, options: list[str], paths: list[str], left_out: Sequence[str]) -> bytes:
    pathspecs = [] if os.curdir in paths else [f":(top,literal){path}" for path in paths]
    pathspecs += [f":(top,literal,exclude){path}" for path in left_out]
    return git.run("-c", "core.quotePath=false", "diff-tree", "-r", *options, old, new, "--", *pathspecs)


def _diff_of_loop(
    repo: Repository, config: Config, entry: "LoopEntry", selection: Selection, style: DiffStyle, *, work: bool
) -> LoopComparison:
    from loopctl.operations.loop_changes import loop_changes

    if repo.checkout and repo.checkout != entry.worktree:
        # The loop's worktree has the same folders, so a path means there what it means where the user stands.
        folder = os.path.relpath(real_path(selection.working_directory), repo.checkout)
        selection = replace(selection, paths=[os.path.join(folder, path) for path in selection.paths])
    paths = selection.paths_within(WorktreeStore(repo, entry.worktree))
    with loop_changes(repo, config, entry) as changes:
        old = changes.tip if work else changes.begin
        difference = _compare(changes.git, old, changes.files, paths, style, changes.not_work)
    return LoopComparison(
        entry.id,
        entry.worktree,
        old,
        difference,
        shows_work=work,
        not_compared={path: why for path, why in changes.not_compared.items() if _is_among(path, paths)},
        lacks_worktree=changes.lacks_worktree,
        checkpoint=changes.checkpoint,
        paths=paths,
    )


def _loop_called(repo: Repository, name: str) -> "LoopEntry":
    from loopctl.loops.discovery import find_loops  # The loop formats are slow to import.
    from loopctl.loops.selection import select

    loops = [entry for entry in find_loops(repo) if entry.is_identified and entry.id.startswith(name)]
    if not loops:
        hint = "`loopctl checkpoints --all` lists the checkpoints, and `loopctl status` the loops."
        raise LoopctlError(f"There is no checkpoint {name}, and no loop of that name", hint)
    return select(repo, loops, name, lambda candidates: None)


def _is_among(path: str, wanted: list[str]) -> bool:
    return not wanted or any(one == os.curdir or is_inside(path, one) or is_inside(one, path) for one in wanted)


def _compare(
    git: Git, old: str, new: str, paths: list[str], style: DiffStyle, left_out: Sequence[str] = ()
) -> Difference:
    fields = split_fields(diff_tree(git, old, new, ["--name-status", "-z"], paths, left_out))
    files = {path: _change_for(letter) for letter, path in zip(fields[::2], fields[1::2], strict=True)}
    options = ["-M", "--stat" if style.stat else "--patch"]
    if style.full_ids:
        options.append("--full-index")
    return Difference(files, diff_tree(git, old, new, options, paths, left_out))


def _change_for(status_letter: str) -> Change:
    if status_letter == "A":
        return Change.ADDED
    if status_letter == "D":
        return Change.DELETED
    return Change.MODIFIED
