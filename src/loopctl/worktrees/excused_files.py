"""The tracked files whose absence from a worktree is no damage: an agent insists on it, or they can't be written."""

from collections.abc import Iterable

from loopctl.checkpoints.stored_format import is_list_of_text
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.system.versioned_json import read_cache, write_cache

_FILE = "deletions.json"


def excused_files(store: WorktreeStore) -> set[str]:
    return _read(store, "excused")


def excuse(store: WorktreeStore, paths: Iterable[str]) -> None:
    write_cache(store.file(_FILE), {"excused": sorted(excused_files(store).union(paths))})


def were_put_back_last(store: WorktreeStore, paths: Iterable[str]) -> bool:
    return _read(store, "put_back") == set(paths)


def note_put_back(store: WorktreeStore, paths: Iterable[str]) -> None:
    write_cache(store.file(_FILE), {"excused": sorted(excused_files(store)), "put_back": sorted(paths)})


def _read(store: WorktreeStore, key: str) -> set[str]:
    paths = read_cache(store.file(_FILE)).get(key)
    return set(paths) if is_list_of_text(paths) else set()
