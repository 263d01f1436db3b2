"""Have git store the files that a save can't hash by itself: those that git converts, and those too large to hold."""

import os
import time

from loopctl.checkpoints.save.private_index import PrivateIndex, copy_index
from loopctl.git.loose_objects import Quarantine, remove_if_empty
from loopctl.git.objects import index_entries
from loopctl.git.plumbing import WITHOUT_FLUSH, Git, join_fields, quote_path
from loopctl.git.program import GitError, GitTimeoutError
from loopctl.git.status import SYMLINK, id_of

TOOK_TOO_LONG = "git took too long for an automatic save"

_MAX_ARGUMENTS = 100

Stored = dict[str, tuple[str, str]]
"""Each file's id as git stores it, and the id of its very bytes, which is empty under a filter."""


class GitStorer:
    """Stores files for at most `seconds`. The reason for each file that was not stored collects in `failures`."""

    def __init__(self, index: PrivateIndex, objects_folder: str, filtered: set[str], seconds: float) -> None:
        self._index = index
        self._objects_folder = objects_folder
        self._filtered = filtered
        self._deadline = time.monotonic() + seconds
        self.failures: dict[str, str] = {}

    def store(self, small: list[str], large: list[str]) -> Stored:
        """Store the small files first, since they are the likeliest to be someone's work."""
        stored = self._store_those_that_work(self._index.git, small)
        if not large:
            return stored
        # A git that is ended over a large file leaves what it had written, and in here that is known to be ours.
        store_key = os.path.basename(os.path.dirname(self._index.file))
        with Quarantine(self._objects_folder, store_key) as quarantine:
            return stored | self._store_those_that_work(quarantine.writing_here(self._index.git), large)

    def _store_those_that_work(self, git: Git, paths: list[str]) -> Stored:
        """One file that fails or vanishes stops git, so the list is halved until that file is alone."""
        paths = [path for path in paths if os.path.lexists(os.path.join(git.work_tree, path))]
        if not paths:
            return {}
        try:
            stored = self._store_all(git, paths)
        except GitTimeoutError:
            self.failures |= dict.fromkeys(paths, TOOK_TOO_LONG)
            return {}
        except GitError as error:
            if error.disk_full:
                raise
            if len(paths) == 1:
                self.failures[paths[0]] = f"git can't store it: {error.last_line}"
                return {}
            middle = len(paths) // 2
            return self._store_those_that_work(git, paths[:middle]) | self._store_those_that_work(git, paths[middle:])
        to_store_again = []
        for path, object_ids in stored.items():
            if any(object_id and remove_if_empty(self._objects_folder, object_id) for object_id in object_ids):
                to_store_again.append(path)
        return stored | self._store_those_that_work(git, to_store_again)

    def _store_all(self, git: Git, paths: list[str]) -> Stored:
        entries = self._add_to_scratch_index(git, paths)
        exact = {path: id_of(entry) for path, entry in entries.items() if entry.startswith(SYMLINK)}
        unfiltered = [path for path in entries if path not in self._filtered and path not in exact]
        exact |= self._store_unconverted(git, unfiltered)
        return {path: (id_of(entry), exact.get(path, "")) for path, entry in entries.items()}

    def _add_to_scratch_index(self, git: Git, paths: list[str]) -> dict[str, str]:
        """Add files to a copy of the index, so that git converts them just as `git add` would."""
        scratch = f"{self._index.file}.scratch"
        copy_index(self._index.file, scratch)
        git = git.using(GIT_INDEX_FILE=scratch)
        self._run(git, *WITHOUT_FLUSH, "update-index", "--add", "--replace", "-z", "--stdin", input=join_fields(paths))
        # With too many paths for a command line, the whole index is listed.
        entries = index_entries(git, *(paths if len(paths) <= _MAX_ARGUMENTS else []))
        os.unlink(scratch)
        return {path: entries[path] for path in paths if path in entries}

    def _store_unconverted(self, git: Git, paths: list[str]) -> dict[str, str]:
        if not paths:
            return {}
        listing = os.fsencode("".join(f"{quote_path(path)}\n" for path in paths))
        object_ids = self._run(git, "hash-object", "-w", "--no-filters", "--stdin-paths", input=listing)
        return dict(zip(paths, object_ids.decode().split(), strict=True))

    def _run(self, git: Git, *args: str, input: bytes) -> bytes:
        return git.start(*args).finish(input, seconds=self._deadline - time.monotonic())
