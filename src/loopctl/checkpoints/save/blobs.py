"""Turn working files into the blobs that `git add` would make of them, reading only those that changed."""

import os
import stat
import time

from loopctl.checkpoints.save.private_index import PrivateIndex, copy_index, is_settled, stat_signature
from loopctl.git.plumbing import join_fields, quote_path
from loopctl.git.program import GitError
from loopctl.git.status import SYMLINK
from loopctl.git.worktree_files import read_small
from loopctl.repository import Repository

FILTERED = "filtered"
_MEMORY_BYTES = 24 * 2**20
_MAX_ARGUMENTS = 100


class Blobs:
    """A file's blobs are its id as git would store it, and the id of its very bytes.

    For a file under a filter the second is FILTERED: the filter may encrypt, so its bytes are never stored.
    """

    def __init__(self, repo: Repository, index: PrivateIndex, known: dict[str, list[str]]) -> None:
        self._repo = repo
        self._index = index
        self._objects = index.git.env.get("GIT_OBJECT_DIRECTORY") or os.path.join(repo.common_dir, "objects")
        self._known = known
        self._began = time.time_ns()
        self._room = _MEMORY_BYTES
        self._algorithm = ""
        self.remembered: dict[str, list[str]] = {}
        """What the next save may take as `known`."""
        self.unwritten: dict[str, bytes] = {}
        self.failures: dict[str, str] = {}

    def of_files(self, files: dict[str, os.stat_result], *, attributes_in_index: bool) -> dict[str, list[str]]:
        """A file that has vanished is in neither the result nor `failures`."""
        found = {path: ids for path, state in files.items() if (ids := self.recall(path, state))}
        if not (changed := [path for path in files if path not in found]):
            return found
        # Loading a large index takes longer than all the rest, and it only matters for absent .gitattributes files.
        git = (
            self._index.git if attributes_in_index else self._index.git.using(GIT_INDEX_FILE=self._index.file + ".none")
        )
        with git.start("check-attr", "-z", "--stdin", "--all") as asking:
            contents = {path: self._read(path, files[path]) for path in changed}
            answers = os.fsdecode(asking.finish(join_fields(changed))).split("\0")
        attributes: dict[str, dict[str, str]] = {path: {} for path in changed}
        for path, name, value in zip(answers[:-1:3], answers[1::3], answers[2::3], strict=True):
            if value != "unset":
                attributes[path][name] = value
        for_git = []
        for path, content in contents.items():
            if content is not None and (stat.S_ISLNK(files[path].st_mode) or _is_kept_as_is(content, attributes[path])):
                found[path] = [self.add(content)] * 2
            elif path not in self.failures:
                for_git.append(path)
        found |= self._through_git(for_git, {path for path in for_git if "filter" in attributes[path]})
        for path in changed:
            if path in found:
                self.remember(path, files[path], found[path])
        return found

    def recall(self, name: str, state: os.stat_result) -> list[str]:
        signature, *ids = self._known.get(name) or [""]
        if signature != stat_signature(state):
            return []
        self.remembered[name] = self._known[name]
        return ids

    def remember(self, name: str, state: os.stat_result, ids: list[str]) -> None:
        if is_settled(state, self._began):
            self.remembered[name] = [stat_signature(state), *ids]

    def add(self, content: bytes) -> str:
        if not self._algorithm:
            lines = read_small(self._repo.common_dir, "config").lower().split("\n")
            self._algorithm = "sha256" if "objectformat=sha256" in ("".join(line.split()) for line in lines) else "sha1"
        object_id = hex_digest(self._algorithm, b"blob %d\0%b" % (len(content), content))
        self.unwritten[object_id] = content
        self._unblock(object_id)
        return object_id

    def _unblock(self, object_id: str) -> bool:
        """A power cut can leave an empty object file, and git would take it for the content and write nothing."""
        loose = os.path.join(self._objects, object_id[:2], object_id[2:])
        if blocked := os.path.exists(loose) and not os.path.getsize(loose):
            os.unlink(loose)
        return blocked

    def _read(self, path: str, state: os.stat_result) -> bytes | None:
        """None leaves the file to git, which streams it."""
        full_path = os.path.join(self._index.git.work_tree, path)
        try:
            if stat.S_ISLNK(state.st_mode):
                return os.readlink(os.fsencode(full_path))
            with open(os.open(full_path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                if state.st_size > self._room or len(content := file.read(state.st_size + 1)) > state.st_size:
                    return None
        except PermissionError as error:
            self.failures[path] = f"can't be read: {error.strerror}"
            return None
        except OSError:
            return None
        self._room -= len(content)
        return content

    def _through_git(self, paths: list[str], filtered: set[str]) -> dict[str, list[str]]:
        """One file that fails or vanishes stops git, so the list is halved until that file stands alone."""
        paths = [path for path in paths if os.path.lexists(os.path.join(self._index.git.work_tree, path))]
        if not paths:
            return {}
        try:
            found = self._add_to_scratch_index(paths, filtered)
        except GitError as error:
            if error.disk_full:
                raise
            if len(paths) > 1:
                middle = len(paths) // 2
                return self._through_git(paths[:middle], filtered) | self._through_git(paths[middle:], filtered)
            self.failures[paths[0]] = f"git can't store it: {error.stderr.splitlines()[-1]}"
            return {}
        blocked = [path for path, ids in found.items() if any(map(self._unblock, ids))]
        return found | self._through_git(blocked, filtered)

    def _add_to_scratch_index(self, paths: list[str], filtered: set[str]) -> dict[str, list[str]]:
        copy_index(self._index.file, scratch := f"{self._index.file}.scratch")
        git = self._index.git.using(GIT_INDEX_FILE=scratch, GIT_LITERAL_PATHSPECS="1")
        git.run("update-index", "--add", "--replace", "-z", "--stdin", input=join_fields(paths))
        wanted, stored = set(paths), {}
        for line in git.fields("ls-files", "--stage", "-z", "--", *(paths if len(paths) <= _MAX_ARGUMENTS else ())):
            header, _, path = line.partition("\t")
            if path in wanted:
                stored[path] = header.split()[:2]
        os.unlink(scratch)
        plain = [path for path, (mode, _) in stored.items() if path not in filtered and mode != SYMLINK]
        listing = os.fsencode("".join(f"{quote_path(path)}\n" for path in plain))
        raw_ids = git.text("hash-object", "-w", "--no-filters", "--stdin-paths", input=listing) if plain else ""
        exact = dict(zip(plain, raw_ids.split(), strict=True))
        return {path: [object_id, exact.get(path, FILTERED)] for path, (_, object_id) in stored.items()}


def hex_digest(algorithm: str, data: bytes) -> str:
    """Loading OpenSSL takes longer than Python's own SHA-1 needs for a few small files."""
    if algorithm == "sha1" and len(data) < 2**20:
        try:
            from _sha1 import sha1  # type: ignore[import-not-found]

            return str(sha1(data).hexdigest())
        except ImportError:
            pass
    import hashlib

    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def _is_kept_as_is(content: bytes, attributes: dict[str, str]) -> bool:
    """Whether git stores these bytes unconverted, whatever its configuration."""
    if attributes.keys() & {"filter", "ident", "working-tree-encoding"}:
        return False
    if b"\r\n" not in content:
        return True
    forced_text = attributes.get("text") != "auto" and attributes.keys() & {"text", "crlf", "eol"}
    return b"\0" in content and not forced_text
