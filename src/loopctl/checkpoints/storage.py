"""Measure the disk space that checkpoints take, those that were dropped included."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from loopctl.git.plumbing import Git
from loopctl.repository import Repository

_USERS_OBJECTS = ("--exclude=refs/loopctl/*", "--all", "--reflog", "--indexed-objects")


@dataclass(frozen=True)
class Storage:
    """Sizes are in bytes."""

    kept: int
    """The objects that only checkpoints keep, and the worktrees' stores with their private indexes."""
    unreachable: int
    """What nothing keeps and gc has not freed yet. git can't say whose that was, so some may be the user's."""


def measure_storage(repo: Repository) -> Storage:
    git = Git(repo.common_dir).using(GIT_NO_LAZY_FETCH="1")
    reachable = _disk_usage(git, *_USERS_OBJECTS, "--glob=refs/loopctl/*")
    only_ours = reachable - _disk_usage(git, *_USERS_OBJECTS)
    all_objects = _size_of_files(os.path.join(repo.common_dir, "objects"), _holds_objects)
    stores = _size_of_files(repo.data("worktrees"), lambda path: True)
    return Storage(kept=only_ours + stores, unreachable=max(all_objects - reachable, 0))


def _disk_usage(git: Git, *revisions: str) -> int:
    return int(git.text("rev-list", "--objects", "--disk-usage", "--missing=allow-any", *revisions))


def _holds_objects(path: str) -> bool:
    """Pass over the indexes that git keeps beside its packs."""
    folder, name = os.path.split(path)
    is_loose_object = len(os.path.basename(folder)) == 2
    return is_loose_object or name.endswith(".pack") or name.startswith("tmp_")


def _size_of_files(top: str, counts: Callable[[str], bool]) -> int:
    total = 0
    for parent, _, names in os.walk(top):
        for path in filter(counts, (os.path.join(parent, name) for name in names)):
            with suppress(FileNotFoundError):
                total += os.path.getsize(path)
    return total
