"""Compare a checkpoint with its worktree as it is now, or with the commit that it was made at."""

from dataclasses import dataclass
from enum import Enum

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.save.preview import as_checkpoint, preview
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.admin_files import git_dir_of
from loopctl.git.plumbing import Git, split_fields
from loopctl.operations.checkpoint_selection import Selection, current_store
from loopctl.repository import Repository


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


def diff(repo: Repository, config: Config, selection: Selection, style: DiffStyle, *, work: bool) -> Comparison:
    """Return what changed since the selected checkpoint, or with `work` the work that it holds. This writes nothing."""
    if selection.checkpoint_id:
        checkpoint = history.find_checkpoint(repo, selection.checkpoint_id)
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


def _compare(git: Git, old: str, new: str, paths: list[str], style: DiffStyle) -> Difference:
    def diff_tree(*options: str) -> bytes:
        settings = ("-c", "core.quotePath=false", "--literal-pathspecs")
        return git.run(*settings, "diff-tree", "-r", *options, old, new, "--", *paths)

    fields = split_fields(diff_tree("--name-status", "-z"))
    files = {path: _change_for(letter) for letter, path in zip(fields[::2], fields[1::2], strict=True)}
    options = ["-M", "--stat" if style.stat else "--patch"]
    if style.full_ids:
        options.append("--full-index")
    return Difference(files, diff_tree(*options))


def _change_for(status_letter: str) -> Change:
    if status_letter == "A":
        return Change.ADDED
    if status_letter == "D":
        return Change.DELETED
    return Change.MODIFIED
