"""Tell which of the files that a worktree was lent are work, and so are saved even where git ignores them."""

from loopctl.checkpoints.worktree_store import ORIGIN_FILE, WorktreeStore
from loopctl.system.versioned_json import read_cache


def lent_for_work(store: WorktreeStore) -> set[str]:
    """Read the file of worktrees/furnish/origin.py. What only git's hooks need is no work, unless it was cited."""
    origin = read_cache(store.file(ORIGIN_FILE))
    only_for_hooks = _paths(origin.get("guards")) - _paths(origin.get("cited"))
    return _paths(origin.get("lent")) - only_for_hooks


def _paths(stored: object) -> set[str]:
    """Pass over whatever git would refuse as a path in the worktree, since damage must not stop a save."""
    if not isinstance(stored, (list, dict)):
        return set()
    texts = [text for text in stored if isinstance(text, str) and "\0" not in text]
    return {text for text in texts if {"", ".", ".."}.isdisjoint(text.split("/"))}
