"""A cache of the few facts about a worktree's newest checkpoint that hooks and `status` need, to spare asking git."""

from loopctl.checkpoints.stored_format import has_time
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.admin_files import is_object_id
from loopctl.system.versioned_json import read_cache, write_cache

_FILE = "newest.json"


class NewestSummary:
    def __init__(self, *, ref: str, commit: str, digest: str, at_risk: bool, count: int | None = None) -> None:
        self.ref = ref
        self.commit = commit
        self.digest = digest
        self.at_risk = at_risk
        """Whether it may be the only copy of something: it holds uncommitted work, or HEAD was detached."""
        self.count = count
        """How many checkpoints were saved before it since the cache was begun. None if the summary came from git."""


def read_newest_cache(store: WorktreeStore) -> NewestSummary | None:
    """Return None if the cache is absent or damaged."""
    cache = read_cache(store.file(_FILE))
    ref = cache.get("ref")
    commit = cache.get("commit")
    digest = cache.get("digest")
    at_risk = cache.get("at_risk")
    count = cache.get("count")
    if not (isinstance(ref, str) and ref.startswith(store.refs) and has_time(ref)):
        return None
    if not (isinstance(commit, str) and is_object_id(commit)):
        return None
    if not (isinstance(digest, str) and isinstance(at_risk, bool) and isinstance(count, int | None)):
        return None
    return NewestSummary(ref=ref, commit=commit, digest=digest, at_risk=at_risk, count=count)


def write_newest_cache(store: WorktreeStore, newest: NewestSummary) -> None:
    cache: dict[str, object] = {
        "ref": newest.ref,
        "commit": newest.commit,
        "digest": newest.digest,
        "at_risk": newest.at_risk,
    }
    if newest.count is not None:
        cache["count"] = newest.count
    write_cache(store.file(_FILE), cache)


def discard_newest_cache(store: WorktreeStore) -> None:
    """Call this before adding a checkpoint's ref, so that a kill leaves the cache absent and never behind."""
    store.discard(_FILE)
