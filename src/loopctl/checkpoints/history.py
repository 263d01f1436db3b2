"""Find checkpoints, and tell which of them hold work that exists nowhere else. Nothing here writes."""

import time

from loopctl.checkpoints.model import Checkpoint, parse_checkpoint
from loopctl.checkpoints.newest_cache import NewestSummary, read_newest_cache
from loopctl.checkpoints.stored_format import CHECKPOINT_REFS, pin_ref, ref_pinned_by, time_of
from loopctl.checkpoints.worktree_store import WorktreeStore, known_stores, path_for_key
from loopctl.errors import LoopctlError, UsageError
from loopctl.git.admin_files import birth_of, git_dir_of
from loopctl.git.objects import committed_versions, diff_trees
from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.repository import Repository

_SHORTEST_ID = 4
_THE_USERS_REFS = ("--branches", "--tags", "--remotes")
_HEADER_AND_BODY = "%(refname) %(objectname) %(committerdate:unix) %(parent)%00%(contents:body)%00"


class NoSuchCheckpointError(LoopctlError):
    def __init__(self, prefix: str) -> None:
        super().__init__(f"There is no checkpoint {prefix}", "`loopctl checkpoints --all` lists them.")


def read_checkpoints(repo: Repository, *refs: str, limit: int = 0) -> list[Checkpoint]:
    """Return the checkpoints at or under `refs`, or all of them, the newest first."""
    options = (f"--format={_HEADER_AND_BODY}", "--sort=-refname", f"--count={limit}")
    patterns = refs or (CHECKPOINT_REFS,)
    fields = Git(repo.common_dir).fields("for-each-ref", *options, *patterns)
    checkpoints = []
    for header, body in zip(fields[::2], fields[1::2], strict=False):
        ref, commit, *date_and_parents = header.split()
        if not date_and_parents:
            continue  # It is no commit.
        date, *parents = date_and_parents
        checkpoint = parse_checkpoint(ref, commit, parents, body, committed_at=int(date))
        if checkpoint:
            checkpoints.append(checkpoint)
    return sorted(checkpoints, key=lambda checkpoint: time_of(checkpoint.ref), reverse=True)


def find_checkpoint(repo: Repository, prefix: str) -> Checkpoint:
    """Return the one checkpoint whose commit id starts with `prefix`."""
    if len(prefix) < _SHORTEST_ID:
        raise NoSuchCheckpointError(prefix)
    refs = list_refs(Git(repo.common_dir), CHECKPOINT_REFS)
    # A move that was cut off leaves two refs to one commit, which are still one checkpoint.
    ref_by_commit = {commit: ref for ref, commit in refs.items() if commit.startswith(prefix.lower())}
    if not ref_by_commit:
        raise NoSuchCheckpointError(prefix)
    if len(ref_by_commit) > 1:
        raise UsageError(
            f"{len(ref_by_commit)} checkpoints start with {prefix}",
            "Give more of the ID; `loopctl checkpoints --all` lists them.",
        )
    found = read_checkpoints(repo, *ref_by_commit.values())
    if not found:
        raise NoSuchCheckpointError(prefix)
    return found[0]


def hold_the_same(repo: Repository, first_id: str, second_id: str) -> bool:
    """Tell whether two checkpoints have the same work and the same loop files. If one is missing, they don't."""
    if first_id == second_id:
        return bool(first_id)
    try:
        first = find_checkpoint(repo, first_id)
        second = find_checkpoint(repo, second_id)
    except LoopctlError:
        return False
    return first.digest == second.digest and not diff_trees(Git(repo.common_dir), first.extras, second.extras)


def checkpoint_at(git: Git, ref: str, commit: str) -> Checkpoint:
    """Read a checkpoint from its commit, whether or not `ref` points at it."""
    header, _, body = git.text("log", "-1", "--no-show-signature", "--format=%ct %P%n%b", commit, "--").partition("\n")
    date, *parents = header.split()
    checkpoint = parse_checkpoint(ref, commit, parents, body, committed_at=int(date))
    if checkpoint is None:
        raise NoSuchCheckpointError(commit)
    return checkpoint


def newest(store: WorktreeStore) -> Checkpoint | None:
    found = read_checkpoints(store.repo, store.refs, limit=1)
    return found[0] if found else None


def newest_on_branch(repo: Repository, branch: str) -> Checkpoint | None:
    """Return the newest checkpoint, of any worktree, that was made at a commit of this branch."""
    for checkpoint in read_checkpoints(repo):
        if checkpoint.branch == branch and checkpoint.head:
            return checkpoint
    return None


def default_checkpoint(store: WorktreeStore) -> Checkpoint:
    """Return the checkpoint that is meant when the user names none.

    That is the newest, but not one that a restore saved on the side, or restoring twice would undo the restore.
    """
    for checkpoint in read_checkpoints(store.repo, store.refs):
        if not checkpoint.is_by_product_of_restore:
            return checkpoint
    raise LoopctlError(f"{store.path} has no checkpoint", "`loopctl checkpoints --all` lists other worktrees'.")


def worktree_of(repo: Repository, checkpoint: Checkpoint) -> str:
    """Return the present path of a checkpoint's worktree, which after a move is not the one stored in it."""
    return path_for_key(repo, checkpoint.key) or repo.absolute(checkpoint.worktree)


def newest_times(repo: Repository) -> dict[str, float]:
    """Return when each worktree was last saved, by its path."""
    times = {}
    for store in known_stores(repo):
        summary = _newest_summary(store)
        if summary is None:
            continue
        times[store.path] = time_of(summary.ref)
        if times[store.path] > time.time() and (last := newest(store)):
            times[store.path] = last.time  # Its name follows that of one made while the clock was ahead.
    return times


def summarise_newest(store: WorktreeStore) -> NewestSummary | None:
    """Work out from git what the cache of the newest checkpoint would hold."""
    found = newest(store)
    if found is None:
        return None
    at_risk = bool(found.changes) or found.detached or found.has_nested_work
    return NewestSummary(ref=found.ref, commit=found.commit, digest=found.digest, at_risk=at_risk)


def _newest_summary(store: WorktreeStore) -> NewestSummary | None:
    """Summarise the newest checkpoint, usually without starting a process."""
    was_ever_saved = store.is_announced() or store.record().retired
    if not was_ever_saved:
        return None
    return read_newest_cache(store) or summarise_newest(store)


def pinned(repo: Repository, worktree: str) -> list[Checkpoint]:
    """Return a worktree's pinned checkpoints, the newest first, along with the one that its next save will pin."""
    store = WorktreeStore(repo, worktree)
    refs = [ref_pinned_by(pin) for pin in list_refs(store.git(), pin_ref(store.refs))]
    checkpoints = read_checkpoints(repo, *refs) if refs else []
    git_dir = git_dir_of(repo, store.path)
    if git_dir:
        lost = never_restored(store, birth_of(git_dir))
        if lost and lost not in checkpoints:
            checkpoints.insert(0, lost)
    return checkpoints


def never_restored(store: WorktreeStore, birth: str) -> Checkpoint | None:
    """Return the last checkpoint of an earlier worktree at this path, if it is the only copy of some work."""
    if store.record().birth == birth:
        return None
    last = newest(store)
    if last and is_only_copy(store.git(), last):
        return last
    return None


def holds_lost_work(store: WorktreeStore) -> bool:
    """Tell whether a worktree that is gone took work with it. One that was clean and on a branch costs no process."""
    summary = _newest_summary(store)
    if summary is None or not summary.at_risk:
        return False
    last = newest(store)
    return last is not None and is_only_copy(store.git(), last)


def is_only_copy(git: Git, checkpoint: Checkpoint) -> bool:
    """Tell whether a checkpoint holds a commit that no branch or tag has, or work that was not committed afterwards."""
    if checkpoint.has_nested_work:
        return True
    if checkpoint.head and git.text("rev-list", "-1", checkpoint.head, "--not", *_THE_USERS_REFS):
        return True
    if not checkpoint.changes:
        return False
    saved_versions = set()
    for commit in (checkpoint.index, checkpoint.files):
        for path, (_, entry) in diff_trees(git, checkpoint.base, commit).items():
            saved_versions.add((path, entry))
    committed = committed_versions(git, *_THE_USERS_REFS, f"^{checkpoint.base}")
    return not saved_versions.issubset(committed)
