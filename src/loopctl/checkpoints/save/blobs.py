"""Turn working files into the blobs that `git add` would make of them, reading only those that changed."""

import os
import stat
import time

from loopctl.checkpoints.save.exclusions import MIB, why_unreadable
from loopctl.checkpoints.save.private_index import PrivateIndex, is_settled, stat_signature
from loopctl.checkpoints.save.rationing import Ration
from loopctl.checkpoints.stored_format import is_list_of_text
from loopctl.git.admin_files import read_small
from loopctl.git.loose_objects import remove_if_empty
from loopctl.git.plumbing import join_fields
from loopctl.git.program import TIMEOUT_SECONDS
from loopctl.repository import Repository

FILTERED = "filtered"
_MEMORY_BYTES = 24 * MIB
_ROUTINE_SECONDS = 12

# A write through mmap changes a file's time only once the kernel has written out the page before, within about 35 s.
_WRITE_BACK_NS = 40 * 10**9
_PROVISIONAL = "provisional "
"""Starts the signature of a file that was read so soon after a change that it may change again unseen."""

Attributes = dict[str, str]
Files = dict[str, os.stat_result]


class FileBlobs:
    def __init__(self, stored: str, exact: str) -> None:
        self.stored = stored
        """The file's id as git would store it."""
        self.exact = exact
        """The id of its very bytes. Under a filter it is FILTERED: the filter may encrypt, so they are never stored."""


class Blobs:
    """The blobs of one snapshot. Files that git would not convert are hashed here, which spares starting git.

    `known` is an earlier `remembered`. Only a routine save trusts it.
    """

    def __init__(self, repo: Repository, index: PrivateIndex, known: dict[str, object], ration: Ration) -> None:
        self._repo = repo
        self.index = index
        self._objects = index.git.env.get("GIT_OBJECT_DIRECTORY") or os.path.join(repo.common_dir, "objects")
        self._known = known
        self.ration = ration
        self._began = time.time_ns()
        self._room = _MEMORY_BYTES
        self._algorithm = ""
        self.remembered: dict[str, list[str]] = {}
        """Each file's signature and then its ids."""
        self.unwritten: dict[str, bytes] = {}
        """The content, by id, of the blobs that git does not have yet."""
        self.failures: dict[str, str] = {}
        """Each file whose present content was not stored, with the reason."""

    def of_files(self, files: Files, *, attributes_in_index: bool) -> dict[str, FileBlobs]:
        """Return the blobs of working files. One of the `failures` has those of its last saved version, if any.

        A file that has vanished is in neither the result nor `failures`.
        """
        found = self._of_unchanged_files(files) if self.ration.is_routine else {}
        changed = {path: state for path, state in files.items() if path not in found}
        self.failures |= self.ration.hold_back({path: state.st_size for path, state in changed.items()})
        to_read = {path: state for path, state in changed.items() if path not in self.failures}
        if to_read:
            found |= self._of_changed_files(to_read, attributes_in_index)
        for path, blobs in found.items():
            self.remembered[path] = [self._signature_to_keep(files[path]), blobs.stored, blobs.exact]
        for path in self.failures:
            if earlier := self._known_of(path, ids=2):
                self.remembered[path] = earlier
                found[path] = FileBlobs(*earlier[1:])
        return found

    def of_attachment(self, path: str, state: os.stat_result) -> str:
        """Return the id of a file from outside the working tree, to which no conversion applies."""
        known = self._known_of(path, ids=1)
        if known and known[0] == stat_signature(state) and self.ration.is_routine:
            object_id = known[1]
        else:
            with open(path, "rb") as file:
                object_id = self.add(file.read())
        if is_settled(state, self._began):
            self.remembered[path] = [stat_signature(state), object_id]
        return object_id

    def add(self, content: bytes) -> str:
        """Return the id of a blob with this content, and hold the content until the checkpoint is written."""
        object_id = self._id_of(content)
        self.unwritten[object_id] = content
        remove_if_empty(self._objects, object_id)
        return object_id

    def _id_of(self, content: bytes) -> str:
        if not self._algorithm:
            self._algorithm = hash_algorithm(self._repo)
        return hex_digest(self._algorithm, b"blob %d\0%b" % (len(content), content))

    def _known_of(self, name: str, ids: int) -> list[str]:
        """Return the signature and the ids that the last save found for a file, or nothing."""
        known = self._known.get(name)
        return known if is_list_of_text(known) and len(known) == 1 + ids else []

    def _signature_to_keep(self, state: os.stat_result) -> str:
        if not is_settled(state, self._began):
            return ""
        if 0 <= self._began - state.st_mtime_ns < _WRITE_BACK_NS:
            return _PROVISIONAL + stat_signature(state)
        return stat_signature(state)

    def _of_unchanged_files(self, files: Files) -> dict[str, FileBlobs]:
        found = {}
        for path, state in files.items():
            known = self._known_of(path, ids=2)
            if known and self._is_unchanged(path, state, signature=known[0], exact=known[2]):
                found[path] = FileBlobs(*known[1:])
        self._room = _MEMORY_BYTES  # Nothing that was read for this is held.
        filtered = [blobs.stored for blobs in found.values() if blobs.exact == FILTERED]
        if not filtered:
            return found
        from loopctl.git.lfs import pointers_to_nothing

        pruned = pointers_to_nothing(self.index.git, self._repo.common_dir, filtered)
        return {path: blobs for path, blobs in found.items() if blobs.stored not in pruned}

    def _is_unchanged(self, path: str, state: os.stat_result, *, signature: str, exact: str) -> bool:
        if signature.removeprefix(_PROVISIONAL) != stat_signature(state):
            return False
        if not signature.startswith(_PROVISIONAL) or exact == FILTERED:
            return True
        content = self._read(path, state)
        return content is None or self._id_of(content) == exact

    def _of_changed_files(self, files: Files, attributes_in_index: bool) -> dict[str, FileBlobs]:
        git = self.index.git
        if not attributes_in_index:
            # Loading a large index takes longer than all the rest, and only matters for absent .gitattributes files.
            git = git.using(GIT_INDEX_FILE=f"{self.index.file}.none")
        smallest_first = sorted(files, key=lambda path: files[path].st_size)
        with git.start("check-attr", "-z", "--stdin", "--all") as asking:
            contents = {path: self._read(path, files[path]) for path in smallest_first}
            attributes = _parse_attributes(asking.finish(join_fields(smallest_first)))
        found = {}
        left_to_git = {}
        for path, content in contents.items():
            is_link = stat.S_ISLNK(files[path].st_mode)
            if content is not None and (is_link or is_kept_as_is(content, attributes.get(path, {}))):
                object_id = self.add(content)
                found[path] = FileBlobs(stored=object_id, exact=object_id)
            elif path not in self.failures:
                left_to_git[path] = files[path]
        if left_to_git:
            filtered = {path for path in left_to_git if "filter" in attributes.get(path, {})}
            found |= self._through_git(left_to_git, filtered)
        return found

    def _read(self, path: str, state: os.stat_result) -> bytes | None:
        """Return a file's content or a link's target. None leaves the file to git, which streams it."""
        full_path = os.path.join(self.index.git.work_tree, path)
        try:
            if stat.S_ISLNK(state.st_mode):
                return os.readlink(os.fsencode(full_path))
            with open(os.open(full_path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                if state.st_size > self._room:
                    return None
                content = file.read(state.st_size + 1)
        except PermissionError as error:
            self.failures[path] = why_unreadable(error)
            return None
        except OSError:
            return None
        has_grown = len(content) > state.st_size
        if has_grown:
            return None
        self._room -= len(content)
        return content

    def _through_git(self, files: Files, filtered: set[str]) -> dict[str, FileBlobs]:
        from loopctl.checkpoints.save.through_git import GitStorer

        seconds = _ROUTINE_SECONDS if self.ration.is_routine else TIMEOUT_SECONDS
        storer = GitStorer(self.index, self._objects, filtered, seconds)
        small = [path for path, state in files.items() if state.st_size < MIB]
        large = [path for path, state in files.items() if state.st_size >= MIB]
        stored = storer.store(small, large)
        self.failures |= storer.failures
        return {path: FileBlobs(object_id, exact or FILTERED) for path, (object_id, exact) in stored.items()}


def hex_digest(algorithm: str, data: bytes) -> str:
    """Hash small data with Python's own SHA-1, since loading OpenSSL takes longer than that needs for a few files."""
    if algorithm == "sha1" and len(data) < MIB:
        try:
            from _sha1 import sha1  # type: ignore[import-not-found]

            return str(sha1(data).hexdigest())
        except ImportError:
            pass
    import hashlib

    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def is_kept_as_is(content: bytes, attributes: Attributes) -> bool:
    """Tell whether git stores these bytes unconverted, whatever its configuration."""
    if attributes.keys() & {"filter", "ident", "working-tree-encoding"}:
        return False
    if b"\r\n" not in content:
        return True
    is_declared_text = attributes.get("text") != "auto" and attributes.keys() & {"text", "crlf", "eol"}
    looks_binary = b"\0" in content
    return looks_binary and not is_declared_text


def hash_algorithm(repo: Repository) -> str:
    """Read it from the repository's config, since asking git would cost a process."""
    for line in read_small(repo.common_dir, "config").lower().split("\n"):
        if "".join(line.split()) == "objectformat=sha256":
            return "sha256"
    return "sha1"


def _parse_attributes(output: bytes) -> dict[str, Attributes]:
    """Read what `git check-attr -z` prints: a path, an attribute's name and its value, over and over."""
    fields = os.fsdecode(output).split("\0")[:-1]
    attributes: dict[str, Attributes] = {}
    for start in range(0, len(fields), 3):
        path, name, value = fields[start : start + 3]
        if value != "unset":
            attributes.setdefault(path, {})[name] = value
    return attributes
