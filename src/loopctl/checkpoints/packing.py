"""Pack the objects of checkpoints, before retention makes them unreachable.

git's gc leaves unreachable objects loose for two weeks, and a night's saves are enough to make it warn at each commit.
No object is ever deleted here: the user's own `git add` may have come to rely on any of them.
"""

import glob
import os
import time
from contextlib import suppress

from loopctl.checkpoints.model import Checkpoint
from loopctl.errors import BusyError
from loopctl.git.loose_objects import loose_path
from loopctl.git.plumbing import Git, as_lines
from loopctl.git.version import is_older_than
from loopctl.repository import Repository
from loopctl.system.atomic_files import sync_folder
from loopctl.system.locks import Lock

_PREFIX = "loopctl-"
_DAY = 24 * 3600
_PACKS_IN_A_DAY = 6
_SMALL_PACK_BYTES = 16 * 2**20

# Large files are few, and looking for deltas between them would keep a hook waiting.
_ONLY_SMALL_FILES = "--filter=blob:limit=2m"

# An older gc unpacks what is unreachable, unless its pack is marked to be kept or is two weeks old.
_FIRST_GIT_WITH_CRUFT_PACKS = (2, 41)
_KEEP_SECONDS = 14 * _DAY


def pack_checkpoints(repo: Repository, checkpoints: list[Checkpoint]) -> None:
    """Move what is still loose of these checkpoints into a pack. If another process is packing, do nothing."""
    with suppress(BusyError), Lock(repo.data("locks", "packing"), "the packs", wait=0):
        packs = _Packs(repo)
        packs.add(checkpoints)
        packs.merge_todays()
        packs.clear_away_old_files()


class _Packs:
    """loopctl's packs, which are named for the day that they were made on."""

    def __init__(self, repo: Repository) -> None:
        self._git = Git(repo.common_dir).using(GIT_NO_LAZY_FETCH="1")
        self._objects = os.path.join(repo.common_dir, "objects")
        self._folder = os.path.join(self._objects, "pack")
        self._today = _PREFIX + time.strftime("%Y%m%d", time.gmtime(time.time()))

    def add(self, checkpoints: list[Checkpoint]) -> None:
        loose = [found for found in checkpoints if os.path.exists(loose_path(self._objects, found.commit))]
        if not loose:
            return
        revisions = [found.commit for found in loose] + [f"^{found.head}" for found in loose if found.head]
        options = ("--objects", _ONLY_SMALL_FILES, "--missing=allow-any", "--stdin")
        objects = self._git.run("rev-list", *options, input=as_lines(revisions))
        for pack in self._write("--incremental", input=objects):
            # `git prune-packed` would also remove the emptied folders, which can fail a `git add` that runs beside it.
            for object_id in self._objects_in(pack):
                with suppress(FileNotFoundError):
                    os.unlink(loose_path(self._objects, object_id))

    def merge_todays(self) -> None:
        """Keep the packs few, since each slows git and fifty set off a gc."""
        if os.path.exists(os.path.join(self._folder, "multi-pack-index")):
            return  # That index names the packs, and `git maintenance`, which wrote it, merges them.
        small = [file for file in self._files(f"{self._today}-*.pack") if os.path.getsize(file) < _SMALL_PACK_BYTES]
        if len(small) < _PACKS_IN_A_DAY:
            return
        merged = self._write("--stdin-packs", input=as_lines([os.path.basename(file) for file in small]))
        if not merged:
            return
        for pack in {file.removesuffix(".pack") for file in small}.difference(merged):
            # The index goes first, since git finds a pack by that.
            for suffix in (".idx", ".pack", ".rev", ".keep"):
                with suppress(FileNotFoundError):
                    os.unlink(pack + suffix)

    def clear_away_old_files(self) -> None:
        """Leave old packs to git's gc, and remove the unfinished ones that a killed git left a day ago or more."""
        for pattern, seconds in ((f"{_PREFIX}*.keep", _KEEP_SECONDS), ("tmp_pack_*", _DAY)):
            for file in self._files(pattern):
                with suppress(FileNotFoundError):
                    if time.time() - os.path.getmtime(file) > seconds:
                        os.unlink(file)

    def _write(self, option: str, *, input: bytes) -> list[str]:
        """Have git write a pack, and return its path without the suffix. There is none if it would be empty."""
        base = os.path.join(self._folder, self._today)
        packing = self._git.start("pack-objects", option, "--non-empty", "--delta-base-offset", "--quiet", base)
        packs = [f"{base}-{checksum}" for checksum in packing.finish(input).decode().split()]
        if is_older_than(_FIRST_GIT_WITH_CRUFT_PACKS):
            for pack in packs:
                with open(f"{pack}.keep", "w") as mark:
                    mark.write("loopctl removes this file after two weeks\n")
        sync_folder(self._folder)
        return packs

    def _objects_in(self, pack: str) -> list[str]:
        with open(f"{pack}.idx", "rb") as index:
            listing = self._git.text("show-index", input=index.read())
        return [line.split()[1] for line in listing.splitlines()]

    def _files(self, pattern: str) -> list[str]:
        return glob.glob(os.path.join(glob.escape(self._folder), pattern))
