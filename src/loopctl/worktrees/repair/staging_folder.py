"""Build a worktree in a sibling folder that takes its place last, so that a kill leaves only scaffolding behind."""

import filecmp
import glob
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError
from loopctl.git import admin_files
from loopctl.git.folders import is_real_folder, move_missing
from loopctl.git.worktree_add import SET_ASIDE_MARK, remove_staging
from loopctl.repository import STAGING_PREFIX
from loopctl.system.atomic_files import sync_folder
from loopctl.system.printable import argument
from loopctl.worktrees.repair.link_files import point_admin_at, point_folder_at

Progress = Callable[[str], None]

_PROGRESS_SECONDS = 2.0


class StagingFolder:
    """The sibling folder, and an admin folder of the same name. Both are disposable until they are renamed."""

    def __init__(self, store: WorktreeStore) -> None:
        name = STAGING_PREFIX + store.key
        self.store = store
        self.path = os.path.join(os.path.dirname(store.path), name)
        self.new_admin = os.path.join(admin_files.admins_folder(store.repo), name)

    def __enter__(self) -> "StagingFolder":
        # A folder that can't be read looks empty, and the repair would otherwise fail only after it had changed git's.
        if os.path.isdir(self.store.path) and not os.access(self.store.path, os.R_OK | os.W_OK | os.X_OK):
            hint = f"Run `chmod u+rwx {argument(self.store.path)}`, then the command again."
            raise LoopctlError(f"{self.store.path} can't be read or written", hint)
        self.clear()
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def exists(self) -> bool:
        return os.path.lexists(self.path) or os.path.lexists(self.new_admin)

    def clear(self) -> None:
        remove_staging(self.store.repo, self.path)

    def set_aside(self) -> list[str]:
        """Return the folders that `clear` could not remove, and so renamed."""
        patterns = [glob.escape(folder + SET_ASIDE_MARK) + "*" for folder in (self.path, self.new_admin)]
        return sorted(found for pattern in patterns for found in glob.glob(pattern))

    def register(self, admin: str, name: str = "") -> str:
        """Point the admin folder at the worktree's path, rename it, and return its new path.

        Unless one is given, the name was never used. A copy of the worktree that is alive somewhere keeps the old
        name, and so can never share this index.
        """
        renamed = os.path.join(os.path.dirname(admin), name or self._unused_name(admin))
        point_admin_at(admin, self.store.path)
        os.rename(admin, renamed)
        sync_folder(os.path.dirname(renamed))
        return renamed

    def _unused_name(self, admin: str) -> str:
        stem = self.store.key if admin == self.new_admin else admin_files.admin_stem(admin)
        return f"{stem}+{os.urandom(3).hex()}"

    def move_into_place(self, admin: str) -> None:
        """Put the built folder at the worktree's path, or fill in the folder that stands there."""
        if os.path.isdir(self.store.path):
            self.store.note(repairing="folder")
            self.fill_in()
            self.clear()
            self.store.note(repairing="")
            point_folder_at(self.store.path, admin)
        else:
            point_folder_at(self.path, admin)
            os.rename(self.path, self.store.path)
            sync_folder(os.path.dirname(self.path))

    def fill_in(self) -> None:
        """Move over what the worktree's folder lacks. Nothing in it is replaced."""
        move_missing(self.path, self.store.path)

    def is_shadowed(self, path: str) -> bool:
        """Say whether the worktree's folder already has something else where this file should go."""
        built = os.path.join(self.path, path)
        existing = os.path.join(self.store.path, path)
        if os.path.lexists(existing):
            return not _are_alike(built, existing)
        parent = os.path.dirname(path)
        if not parent or is_real_folder(os.path.dirname(existing)):
            return False
        return self.is_shadowed(parent)

    @contextmanager
    def reporting(self, progress: Progress) -> Iterator[None]:
        """Count the files now and then, for as long as a checkout takes."""
        done = threading.Event()

        def report() -> None:
            while not done.wait(_PROGRESS_SECONDS):
                file_count = sum(len(files) for _, _, files in os.walk(self.path))
                progress(f"Checking out: {file_count} files so far")

        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join(_PROGRESS_SECONDS)


def _are_alike(built: str, existing: str) -> bool:
    if os.path.islink(built) and os.path.islink(existing):
        return os.readlink(built) == os.readlink(existing)
    return os.path.isfile(built) and filecmp.cmp(built, existing, shallow=False)
