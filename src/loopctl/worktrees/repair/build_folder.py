"""A worktree is built in a sibling folder and takes its place last, so a kill leaves only scaffolding behind."""

import filecmp
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import worktree_files
from loopctl.git.checkout import remove_staging
from loopctl.repository import STAGING_PREFIX
from loopctl.system.atomic_files import sync_folder, write_atomic
from loopctl.worktrees.identity import forget_identity

_PROGRESS_SECONDS = 2.0


class Staging:
    """A new registration is made under the staging name too, and is disposable until `register`."""

    def __init__(self, place: WorktreeStore) -> None:
        self.place = place
        self.path = os.path.join(os.path.dirname(place.path), STAGING_PREFIX + place.key)
        self.new_admin = os.path.join(worktree_files.admins_folder(place.repo), STAGING_PREFIX + place.key)

    def __enter__(self) -> "Staging":
        self.clear()
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def clear(self) -> None:
        remove_staging(self.place.repo, self.path)

    def register(self, admin: str, name: str = "") -> str:
        """Give the admin folder the worktree's path, under `name` or else under one that was never used.

        A copy of the worktree that is alive somewhere keeps the old name, and so can never share this index.
        """
        stem = self.place.key if admin == self.new_admin else worktree_files.admin_stem(admin)
        final = os.path.join(os.path.dirname(admin), name or f"{stem}+{os.urandom(3).hex()}")
        write_atomic(os.path.join(admin, "gitdir"), os.fsencode(os.path.join(self.place.path, ".git\n")))
        os.rename(admin, final)
        sync_folder(os.path.dirname(final))
        return final

    def move_into_place(self, admin: str) -> None:
        if os.path.isdir(self.place.path):
            self.place.note(repairing="folder")
            self.fill_in()
            self.clear()
            self.place.note(repairing="")
            point_at(self.place.path, admin)
        else:
            point_at(self.path, admin)
            os.rename(self.path, self.place.path)
            sync_folder(os.path.dirname(self.path))

    def fill_in(self, inner: str = "") -> None:
        """Move over what the folder lacks. Nothing in it is replaced."""
        for name in os.listdir(os.path.join(self.path, inner)):
            source, target = (os.path.join(top, inner, name) for top in (self.path, self.place.path))
            if _is_folder(source) and _is_folder(target):
                self.fill_in(os.path.join(inner, name))
            elif name != ".git" and not os.path.lexists(target):
                os.rename(source, target)

    def is_shadowed(self, path: str) -> bool:
        """Whether the folder already has something else where this file should go."""
        source, target = os.path.join(self.path, path), os.path.join(self.place.path, path)
        if not os.path.lexists(target):
            parent = os.path.dirname(path)
            return bool(parent) and not _is_folder(os.path.dirname(target)) and self.is_shadowed(parent)
        if os.path.islink(source) and os.path.islink(target):
            return os.readlink(source) != os.readlink(target)
        return not (os.path.isfile(source) and filecmp.cmp(source, target, shallow=False))

    @contextmanager
    def reporting(self, progress: Callable[[str], None]) -> Iterator[None]:
        """Count the files now and then, for as long as a checkout takes."""
        done = threading.Event()

        def report() -> None:
            while not done.wait(_PROGRESS_SECONDS):
                progress(f"Checking out: {sum(len(files) for _, _, files in os.walk(self.path))} files so far")

        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join(_PROGRESS_SECONDS)


def point_at(folder: str, admin: str) -> None:
    """Written from the admin folder where possible, so that a kill leaves no temporary file among the user's."""
    forget_identity(admin)
    line, link = os.fsencode(f"gitdir: {admin}\n"), os.path.join(folder, ".git")
    write_atomic(draft := os.path.join(admin, "link.loopctl"), line)
    try:
        os.replace(draft, link)
    except OSError:
        os.unlink(draft)
        write_atomic(link, line)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
