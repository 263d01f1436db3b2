"""Find the two commits between which all of a loop's work lies, committed or not. Nothing here writes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.save.preview import as_checkpoint, preview
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.admin_files import git_dir_of
from loopctl.git.objects import diff_trees
from loopctl.git.plumbing import Git
from loopctl.loops.base import is_ancestor, tip_of, where_work_begins
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.history.at_a_glance import own_record
from loopctl.loops.history.not_work import is_loop_state, unchanged_loans, unchanged_loans_in
from loopctl.loops.history.present_step import read_present_step
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.furnish.lend import uncommitted_work

_IN_SUBMODULE = "a repository of its own, with changes inside it"


@dataclass(frozen=True)
class LoopChanges:
    git: Git
    """The only one that can read `files`."""
    begin: str
    tip: str
    files: str
    """A commit whose tree has the uncommitted work too."""
    uncommitted: list[str] = field(default_factory=list)
    not_work: list[str] = field(default_factory=list)
    """The paths at which `files` holds something that is no work of the loop's, such as an unchanged lent file."""
    not_compared: dict[str, str] = field(default_factory=dict)
    """What `files` lacks, with the reason."""
    lacks_worktree: bool = False
    checkpoint: Checkpoint | None = None
    """The one that stands in for a missing worktree."""


@contextmanager
def loop_changes(repo: Repository, config: Config, entry: LoopEntry) -> Iterator[LoopChanges]:
    record = own_record(entry)
    store = WorktreeStore(repo, entry.worktree)
    if not git_dir_of(repo, store.path):
        yield _without_worktree(store, entry, record)
        return
    with preview(store, config) as snapshot:
        now = as_checkpoint(snapshot)
        # Before the first commit, and when its branch was deleted under it, the worktree's HEAD is at no commit.
        tip = now.head or _last_saved_head(store) or now.base
        differing = set(diff_trees(snapshot.git, tip, now.files))
        not_work = unchanged_loans(store, differing) | _loop_state_among(repo, record, differing)
        begin = _begin(repo, record, tip)
        yield LoopChanges(
            snapshot.git,
            begin,
            tip,
            now.files,
            uncommitted=sorted(differing - not_work),
            not_work=sorted(not_work - diff_trees(snapshot.git, begin, tip).keys()),
            not_compared=snapshot.left_out | dict.fromkeys(_with_work(store, snapshot.nested_paths), _IN_SUBMODULE),
        )


def _without_worktree(store: WorktreeStore, entry: LoopEntry, record: Record) -> LoopChanges:
    repo, git = store.repo, store.git()
    tip = tip_of(repo, entry.branch)
    saved = history.newest(store)
    # A checkpoint from before the branch's last commit would show that commit undone.
    if saved and saved.head and (not tip or is_ancestor(repo, tip, saved.head)):
        differing = set(diff_trees(git, saved.head, saved.files))
        not_work = unchanged_loans_in(store, saved.files, differing) | _loop_state_among(repo, record, differing)
        begin = _begin(repo, record, saved.head)
        return LoopChanges(
            git,
            begin,
            saved.head,
            saved.files,
            uncommitted=sorted(differing - not_work),
            not_work=sorted(not_work - diff_trees(git, begin, saved.head).keys()),
            lacks_worktree=True,
            checkpoint=saved,
        )
    if not tip:
        message = f"The worktree and branch of {entry.id} are gone, and no checkpoint holds its work"
        raise LoopctlError(message, f"`loopctl recover {argument(entry.id)}` looks in reflogs and remotes too.")
    return LoopChanges(git, _begin(repo, record, tip), tip, tip, lacks_worktree=True)


def _begin(repo: Repository, record: Record, tip: str) -> str:
    """A loop that `start` did not make may work on the base itself. Its work begins where its first turn did."""
    begin = where_work_begins(repo, record, tip) or tip
    first_head = read_present_step(repo, record).first_head
    if begin == tip and not record.grants.first_commit and first_head and is_ancestor(repo, first_head, tip):
        return first_head
    return begin


def _last_saved_head(store: WorktreeStore) -> str:
    return next((saved.head for saved in history.read_checkpoints(store.repo, store.refs) if saved.head), "")


def _loop_state_among(repo: Repository, record: Record, paths: set[str]) -> set[str]:
    return {path for path in paths if is_loop_state(repo, record, path)}


def _with_work(store: WorktreeStore, repositories: Collection[str]) -> list[str]:
    """A preview does not look into the repositories inside a worktree."""
    if not repositories:
        return []
    return [path for path in uncommitted_work(store.path) if path.removesuffix("/") in repositories]
