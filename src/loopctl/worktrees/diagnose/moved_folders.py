"""A directory that has vanished may only have been moved."""

import os
from collections import deque
from collections.abc import Iterator

from loopctl.checkpoints.worktree_store import WorktreeStore, known_stores
from loopctl.git import worktree_files
from loopctl.repository import STAGING_PREFIX, Repository, is_inside, read_pointer

_DEPTH = 3
_MAX_FOLDERS = 2000


def find_moved(place: WorktreeStore, admin: str) -> str:
    """Where the worktree of this place is now, or "". `admin` is empty if git no longer lists it."""
    repo, record = place.repo, place.record()
    if not admin:
        for path, other in repo.linked_worktrees().items():
            if worktree_files.birth_of(other) == record.get("birth") and not _is_same_place(repo, path, place.path):
                return path
        name = record.get("admin") or os.path.basename(place.path)
        if os.path.exists(admin := os.path.join(worktree_files.admins_folder(repo), name)):
            return ""
    elif twin := twin_here(repo, place.path, admin):
        return twin
    starts = [os.path.dirname(place.path), repo.root, os.path.dirname(repo.root)]
    nearby = (folder for folder in (repo.checkout or repo.root, *_worktrees_below(starts)) if folder != place.path)
    return next((folder for folder in nearby if read_pointer(f"{folder}/.git", "gitdir: ") == admin), "")


def twin_here(repo: Repository, old_path: str, admin: str) -> str:
    """The same place in this repository, when `old_path` is from before the repository was moved or copied."""
    if is_inside(old_path, repo.root):
        return ""
    parts = old_path.split(os.sep)
    for start in range(1, len(parts)):
        for top in (repo.root, os.path.dirname(repo.root)):
            pointer = read_pointer(os.path.join(candidate := os.path.join(top, *parts[start:]), ".git"), "gitdir: ")
            if candidate == old_path or not pointer or os.path.basename(pointer) != os.path.basename(admin):
                continue
            if read_pointer(f"{pointer}/gitdir") != os.path.join(candidate, ".git"):
                return candidate
    same = (place.path for place in known_stores(repo) if _is_same_place(repo, old_path, place.path))
    return next((path for path in same if admin_for(repo, path) == admin), "")


def admin_for(repo: Repository, path: str) -> str:
    """The registration of this path, even if it still has the repository's old place."""
    registered = repo.linked_worktrees()
    if path in registered:
        return registered[path]
    stale = (admin for old, admin in registered.items() if _is_same_place(repo, old, path) and _is_stale(repo, old))
    return next(stale, "")


def _is_stale(repo: Repository, registered: str) -> bool:
    return not worktree_files.git_dir_of(repo, registered)


def _is_same_place(repo: Repository, old_path: str, path: str) -> bool:
    """Whether `old_path` is `path` as it was before the repository moved."""
    if is_inside(old_path, repo.root) or not is_inside(path, repo.root) or path == repo.root:
        return False
    old_root = old_path.removesuffix(os.sep + repo.relative(path))
    return old_root != old_path and (not os.path.exists(old_root) or os.path.exists(f"{old_root}/.git"))


def _worktrees_below(starts: list[str]) -> Iterator[str]:
    """Nearest first, and within a bound, since the parent may be a home folder."""
    queue = deque((start, 0) for start in starts)
    seen: set[str] = set()
    while queue and len(seen) < _MAX_FOLDERS:
        folder, depth = queue.popleft()
        if folder in seen or os.path.basename(folder).startswith(STAGING_PREFIX):
            continue
        seen.add(folder)
        if depth and os.path.lexists(os.path.join(folder, ".git")):
            yield folder
        elif depth < _DEPTH:
            try:
                with os.scandir(folder) as entries:
                    inner = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
            except OSError:
                continue
            queue += ((entry.path, depth + 1) for entry in inner if entry.name not in (".git", "node_modules"))
