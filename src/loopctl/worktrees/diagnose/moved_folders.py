"""Look for a worktree that was moved, alone or with its repository, before taking it for deleted."""

import os
from collections import deque
from collections.abc import Iterator

from loopctl.checkpoints.worktree_store import WorktreeStore, known_stores
from loopctl.git import admin_files
from loopctl.repository import STAGING_PREFIX, Repository, is_inside, read_pointer

_MAX_DEPTH = 3
_MAX_FOLDERS = 2000


def find_moved(store: WorktreeStore, admin: str) -> str:
    """Return where the worktree is now, or "". `admin` is empty if git no longer lists it at its old path."""
    if admin:
        return twin_here(store.repo, store.path, admin) or _nearby_folder_linked_to(store, admin)
    if path := _moved_by_git(store):
        return path
    former_name = store.record().admin or os.path.basename(store.path)
    former_admin = os.path.join(admin_files.admins_folder(store.repo), former_name)
    if os.path.exists(former_admin):
        return ""  # That name is another worktree's now.
    return _nearby_folder_linked_to(store, former_admin)


def twin_here(repo: Repository, old_path: str, admin: str) -> str:
    """Return the same place in this repository, when `old_path` is from before it was moved or copied."""
    if is_inside(old_path, repo.root):
        return ""
    for candidate in _same_endings(repo, old_path):
        if candidate != old_path and _has_outdated_link(candidate, admin):
            return candidate
    for store in known_stores(repo):
        if _is_same_place(repo, old_path, store.path) and admin_for(repo, store.path) == admin:
            return store.path
    return ""


def admin_for(repo: Repository, path: str) -> str:
    """Return the admin folder that is registered for this path, even if under the repository's old place."""
    registered = repo.linked_worktrees()
    if path in registered:
        return registered[path]
    for old_path, admin in registered.items():
        if _is_same_place(repo, old_path, path) and not admin_files.git_dir_of(repo, old_path):
            return admin
    return ""


def registered_path(admin: str) -> str:
    """Return the path of the worktree that an admin folder names, or ""."""
    return os.path.dirname(read_pointer(f"{admin}/gitdir") or "")


def _moved_by_git(store: WorktreeStore) -> str:
    """Return the path to which `git worktree move` took the worktree's registration, or ""."""
    birth = store.record().birth
    if not birth:
        return ""
    for path, admin in store.repo.linked_worktrees().items():
        if admin_files.birth_of(admin) == birth and not _is_same_place(store.repo, path, store.path):
            return path
    return ""


def _same_endings(repo: Repository, old_path: str) -> Iterator[str]:
    """Yield each ending of `old_path`, longest first, put inside the main checkout and beside it."""
    parts = old_path.split(os.sep)
    for start in range(1, len(parts)):
        for top in (repo.root, os.path.dirname(repo.root)):
            yield os.path.join(top, *parts[start:])


def _has_outdated_link(folder: str, admin: str) -> bool:
    """Say whether the folder's `.git` names a namesake of `admin` that doesn't name the folder back."""
    pointer = read_pointer(os.path.join(folder, ".git"), "gitdir: ")
    if not pointer or os.path.basename(pointer) != os.path.basename(admin):
        return False
    return registered_path(pointer) != folder


def _is_same_place(repo: Repository, old_path: str, path: str) -> bool:
    """Say whether `old_path` is `path` as it was before the repository was moved or copied."""
    if is_inside(old_path, repo.root) or not is_inside(path, repo.root) or path == repo.root:
        return False
    old_root = old_path.removesuffix(os.sep + repo.relative(path))
    if old_root == old_path:
        return False
    return not os.path.exists(old_root) or os.path.exists(f"{old_root}/.git")


def _nearby_folder_linked_to(store: WorktreeStore, admin: str) -> str:
    repo = store.repo
    where_the_user_is = repo.checkout or repo.root
    starts = [os.path.dirname(store.path), repo.root, os.path.dirname(repo.root)]
    for folder in (where_the_user_is, *_checkouts_below(starts)):
        if folder != store.path and read_pointer(f"{folder}/.git", "gitdir: ") == admin:
            return folder
    return ""


def _checkouts_below(starts: list[str]) -> Iterator[str]:
    """Yield the folders that have a `.git`, nearest first. The search is bounded, since it may start in a home."""
    queue = deque((start, 0) for start in starts)
    seen: set[str] = set()
    while queue and len(seen) < _MAX_FOLDERS:
        folder, depth = queue.popleft()
        if folder in seen or os.path.basename(folder).startswith(STAGING_PREFIX):
            continue
        seen.add(folder)
        if depth > 0 and os.path.lexists(os.path.join(folder, ".git")):
            yield folder
        elif depth < _MAX_DEPTH:
            queue.extend((subfolder, depth + 1) for subfolder in _subfolders(folder))


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            folders = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    return [entry.path for entry in folders if entry.name not in (".git", "node_modules")]
