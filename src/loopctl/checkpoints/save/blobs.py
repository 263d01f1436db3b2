"""Turn working files into the blobs that `git add` would make of them, reading only those that changed."""

import os
import stat
import time

from loopctl.checkpoints.save.exclusions import MIB, why_unreadable
from loopctl.checkpoints.save.private_index import PrivateIndex, copy_index, is_settled, stat_signature
from loopctl.checkpoints.stored_format import is_list_of_text
from loopctl.git.admin_files import read_small
from loopctl.git.plumbing import WITHOUT_FLUSH, Git, join_fields, quote_path
from loopctl.git.program import GitError
from loopctl.git.status import SYMLINK
from loopctl.repository import Repository

FILTERED = "filtered"
_MEMORY_BYTES = 24 * MIB
_MAX_ARGUMENTS = 100

Attributes = dict[str, str]


class FileBlobs:
    def __init__(self, stored: str, exact: str) -> None:
        self.stored = stored
        """The file's id as git would store it."""
        self.exact = exact
        """The id of its very bytes. Under a filter it is FILTERED: the filter may encrypt, so they are never stored."""


class Blobs:
    """The blobs of one snapshot. Files that git would not convert are hashed here, which spares starting git."""

    def __init__(self, repo: Repository, index: PrivateIndex, known: dict[str, object]) -> None:
        self._repo = repo
        self._index = index
        self._objects = index.git.env.get("GIT_OBJECT_DIRECTORY") or os.path.join(repo.common_dir, "objects")
        self._known = known
        self._began = time.time_ns()
        self._room = _MEMORY_BYTES
        self._algorithm = ""
        self.remembered: dict[str, list[str]] = {}
        """Each file's signature and then its ids, which the next save may take as `known`."""
        self.unwritten: dict[str, bytes] = {}
        """The content, by id, of the blobs that git does not have yet."""
        self.failures: dict[str, str] = {}
        """Each file that could not be stored, with the reason."""

    def of_files(self, files: dict[str, os.stat_result], *, attributes_in_index: bool) -> dict[str, FileBlobs]:
        """Return the blobs of working files. A file that has vanished is in neither the result nor `failures`."""
        found = {}
        changed = {}
        for path, state in files.items():
            ids = self._recall(path, state, count=2)
            if ids:
                found[path] = FileBlobs(*ids)
            else:
                changed[path] = state
        if not changed:
            return found
        found |= self._of_changed_files(changed, attributes_in_index)
        for path, state in changed.items():
            if path in found:
                self._remember(path, state, [found[path].stored, found[path].exact])
        return found

    def of_attachment(self, path: str, state: os.stat_result) -> str:
        """Return the id of a file from outside the working tree, to which no conversion applies."""
        ids = self._recall(path, state, count=1)
        if ids:
            return ids[0]
        with open(path, "rb") as file:
            object_id = self.add(file.read())
        self._remember(path, state, [object_id])
        return object_id

    def add(self, content: bytes) -> str:
        """Return the id of a blob with this content, and hold the content until the checkpoint is written."""
        if not self._algorithm:
            self._algorithm = _hash_algorithm(self._repo)
        object_id = hex_digest(self._algorithm, b"blob %d\0%b" % (len(content), content))
        self.unwritten[object_id] = content
        self._remove_if_empty(object_id)
        return object_id

    def _recall(self, name: str, state: os.stat_result, count: int) -> list[str]:
        """Return the `count` ids that the last save found for a file, or none if it has changed since."""
        known = self._known.get(name)
        if not is_list_of_text(known) or len(known) != 1 + count:
            return []
        signature, *ids = known
        if signature != stat_signature(state):
            return []
        self.remembered[name] = known
        return ids

    def _remember(self, name: str, state: os.stat_result, ids: list[str]) -> None:
        if is_settled(state, self._began):
            self.remembered[name] = [stat_signature(state), *ids]

    def _of_changed_files(self, files: dict[str, os.stat_result], attributes_in_index: bool) -> dict[str, FileBlobs]:
        git = self._index.git
        if not attributes_in_index:
            # Loading a large index takes longer than all the rest, and only matters for absent .gitattributes files.
            git = git.using(GIT_INDEX_FILE=f"{self._index.file}.none")
        with git.start("check-attr", "-z", "--stdin", "--all") as asking:
            contents = {path: self._read(path, state) for path, state in files.items()}
            attributes = _parse_attributes(asking.finish(join_fields(list(files))))
        found = {}
        left_to_git = []
        for path, content in contents.items():
            is_link = stat.S_ISLNK(files[path].st_mode)
            if content is not None and (is_link or is_kept_as_is(content, attributes.get(path, {}))):
                object_id = self.add(content)
                found[path] = FileBlobs(stored=object_id, exact=object_id)
            elif path not in self.failures:
                left_to_git.append(path)
        filtered = {path for path in left_to_git if "filter" in attributes.get(path, {})}
        return found | self._through_git(left_to_git, filtered)

    def _read(self, path: str, state: os.stat_result) -> bytes | None:
        """Return a file's content or a link's target. None leaves the file to git, which streams it."""
        full_path = os.path.join(self._index.git.work_tree, path)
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

    def _through_git(self, paths: list[str], filtered: set[str]) -> dict[str, FileBlobs]:
        """Have git store these files. One that fails or vanishes stops git, so the list is halved until it is alone."""
        paths = [path for path in paths if os.path.lexists(os.path.join(self._index.git.work_tree, path))]
        if not paths:
            return {}
        try:
            found = _store_with_git(self._index, paths, filtered)
        except GitError as error:
            if error.disk_full:
                raise
            if len(paths) == 1:
                self.failures[paths[0]] = f"git can't store it: {error.stderr.splitlines()[-1]}"
                return {}
            middle = len(paths) // 2
            return self._through_git(paths[:middle], filtered) | self._through_git(paths[middle:], filtered)
        to_store_again = []
        for path, blobs in found.items():
            if self._remove_if_empty(blobs.stored) or self._remove_if_empty(blobs.exact):
                to_store_again.append(path)
        return found | self._through_git(to_store_again, filtered)

    def _remove_if_empty(self, object_id: str) -> bool:
        """Remove an object file that a power cut left empty, since git would take it for the content and write nothing.

        Return whether there was one.
        """
        loose = os.path.join(self._objects, object_id[:2], object_id[2:])
        try:
            is_empty = os.path.getsize(loose) == 0
            if is_empty:
                os.unlink(loose)
        except (FileNotFoundError, NotADirectoryError):
            return False  # Asking first whether it exists would not do, since a gc may pack it at any moment.
        return is_empty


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


def _hash_algorithm(repo: Repository) -> str:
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


def _store_with_git(index: PrivateIndex, paths: list[str], filtered: set[str]) -> dict[str, FileBlobs]:
    """Add files to a scratch copy of the index, so that git converts them just as `git add` would."""
    scratch = f"{index.file}.scratch"
    copy_index(index.file, scratch)
    git = index.git.using(GIT_INDEX_FILE=scratch, GIT_LITERAL_PATHSPECS="1")
    git.run(*WITHOUT_FLUSH, "update-index", "--add", "--replace", "-z", "--stdin", input=join_fields(paths))
    # With too many paths for a command line, the whole index is listed.
    pathspecs = paths if len(paths) <= _MAX_ARGUMENTS else []
    listing = git.fields("ls-files", "--stage", "-z", "--", *pathspecs)
    os.unlink(scratch)

    wanted = set(paths)
    stored = {}
    links = set()
    for line in listing:
        header, _, path = line.partition("\t")
        if path in wanted:
            mode, object_id, _stage = header.split()
            stored[path] = object_id
            if mode == SYMLINK:
                links.add(path)
    exact = _store_unconverted(git, [path for path in stored if path not in filtered and path not in links])
    return {path: FileBlobs(object_id, exact.get(path, FILTERED)) for path, object_id in stored.items()}


def _store_unconverted(git: Git, paths: list[str]) -> dict[str, str]:
    if not paths:
        return {}
    listing = os.fsencode("".join(f"{quote_path(path)}\n" for path in paths))
    object_ids = git.text("hash-object", "-w", "--no-filters", "--stdin-paths", input=listing).split()
    return dict(zip(paths, object_ids, strict=True))
