"""Find checkpoints. Reads only."""

import os
from typing import Any

from loopctl.checkpoints.model import REF_FORMAT, Checkpoint, parse_checkpoint
from loopctl.checkpoints.worktree_store import CHECKPOINT_REFS, PIN_REFS, WorktreeStore, known_stores, pin_ref, time_of
from loopctl.errors import LoopctlError, UsageError
from loopctl.git.objects import committed_versions, diff_trees
from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.git.worktree_files import birth_of, git_dir_of
from loopctl.repository import Repository
from loopctl.system.versioned_json import read_cache

_SHORTEST_ID = 4
_THE_USERS_REFS = ("--branches", "--tags", "--remotes")


def read_checkpoints(repo: Repository, *refs: str, limit: int = 0) -> list[Checkpoint]:
    """Those at or under `refs`, or all. Newest first."""
    options = (f"--format={REF_FORMAT}", "--sort=-refname", f"--count={limit}")
    fields = Git(repo.common_dir).fields("for-each-ref", *options, *(refs or [CHECKPOINT_REFS]))
    found = filter(None, map(parse_checkpoint, fields[::2], fields[1::2]))
    return sorted(found, key=lambda checkpoint: checkpoint.time, reverse=True)


def newest(place: WorktreeStore) -> Checkpoint | None:
    return next(iter(read_checkpoints(place.repo, place.refs, limit=1)), None)


def newest_on_branch(repo: Repository, branch: str) -> Checkpoint | None:
    return next((found for found in read_checkpoints(repo) if found.branch == branch and found.head), None)


def find_checkpoint(repo: Repository, prefix: str) -> Checkpoint:
    hint = "`loopctl checkpoints --all` lists them."
    refs = list_refs(Git(repo.common_dir), CHECKPOINT_REFS) if len(prefix) >= _SHORTEST_ID else {}
    matches = {commit: ref for ref, commit in refs.items() if commit.startswith(prefix.lower())}
    if len(matches) > 1:
        raise UsageError(f"{len(matches)} checkpoints start with {prefix}", f"Give more of the ID; {hint}")
    if not matches or not (found := read_checkpoints(repo, *matches.values())):
        raise LoopctlError(f"There is no checkpoint {prefix}", hint)
    return found[0]


def worktree_of(repo: Repository, checkpoint: Checkpoint) -> str:
    """Its worktree's present path, which differs from the stored one after a move."""
    record = read_cache(repo.data("worktrees", checkpoint.key, "record.json"))
    return repo.absolute(record.get("worktree", checkpoint.worktree))


def describe_newest(place: WorktreeStore) -> dict[str, Any]:
    """What newest.json would hold."""
    if (found := newest(place)) is None:
        return {}
    at_risk = bool(found.changes) or found.detached
    return {"ref": found.ref, "commit": found.commit, "digest": found.digest, "at_risk": at_risk}


def newest_summary(place: WorktreeStore) -> dict[str, Any]:
    """Usually starts no process."""
    if not os.path.exists(place.file("path")) and not place.record().get("retired"):
        return {}
    return read_cache(place.file("newest.json")) or describe_newest(place)


def newest_times(repo: Repository) -> dict[str, float]:
    return {place.path: time_of(found["ref"]) for place in known_stores(repo) if (found := newest_summary(place))}


def pinned(repo: Repository, worktree: str) -> list[Checkpoint]:
    """Newest first. Includes the one that the next save will pin."""
    place = WorktreeStore(repo, worktree)
    pins = list_refs(place.git(), pin_ref(place.refs))
    found = read_checkpoints(repo, *(CHECKPOINT_REFS + ref.removeprefix(PIN_REFS) for ref in pins)) if pins else []
    git_dir = git_dir_of(repo, place.path)
    lost = never_restored(place, birth_of(git_dir)) if git_dir else None
    return [lost, *found] if lost and lost not in found else found


def pinned_commits(repo: Repository) -> set[str]:
    return set(list_refs(Git(repo.common_dir), PIN_REFS).values())


def never_restored(place: WorktreeStore, birth: str) -> Checkpoint | None:
    """The last checkpoint of an earlier worktree at this path, if it is the only copy of some work."""
    if place.record().get("birth", "") == birth or (last := newest(place)) is None:
        return None
    return last if is_only_copy(place.git(), last) else None


def holds_lost_work(place: WorktreeStore) -> bool:
    """For a place whose worktree is gone. Starts no process if the worktree was clean and on a branch."""
    last = newest(place) if newest_summary(place).get("at_risk") else None
    return bool(last and is_only_copy(place.git(), last))


def is_only_copy(git: Git, checkpoint: Checkpoint) -> bool:
    """Whether it holds a commit that no branch or tag has, or work that was not committed afterwards."""
    if checkpoint.head and git.text("rev-list", "-1", checkpoint.head, "--not", *_THE_USERS_REFS):
        return True
    if not checkpoint.changes:
        return False
    deltas = (diff_trees(git, checkpoint.base, commit) for commit in (checkpoint.index, checkpoint.files))
    work = {(path, new) for delta in deltas for path, (_, new) in delta.items()}
    return not work <= committed_versions(git, *_THE_USERS_REFS, f"^{checkpoint.base}")


def storage_bytes(repo: Repository) -> int:
    """The objects that only checkpoints keep, and the private indexes."""
    only_ours = ("--glob=refs/loopctl/*", "--not", *_THE_USERS_REFS)
    total = int(Git(repo.common_dir).text("rev-list", "--objects", "--disk-usage", "--missing=allow-any", *only_ours))
    for parent, _, names in os.walk(repo.data("worktrees")):
        for name in names:
            try:
                total += os.path.getsize(os.path.join(parent, name))
            except FileNotFoundError:
                continue
    return total
