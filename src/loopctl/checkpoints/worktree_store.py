"""The folder, refs and lock that loopctl keeps for one worktree. They are found from its path, so they outlive it."""

import os
import zlib

from loopctl.checkpoints.stored_format import CHECKPOINT_REFS
from loopctl.errors import LoopctlError
from loopctl.git.admin_files import git_dir_of, read_small
from loopctl.git.plumbing import Git
from loopctl.repository import Repository, ignores_case
from loopctl.system import printable
from loopctl.system.atomic_files import write_atomic
from loopctl.system.locks import Lock
from loopctl.system.versioned_json import DamagedRecordError, read_record, write_record

RECORD_FILE = "record.json"
PATH_FILE = "path"
INDEX_FILE = "index"
INDEX_FACTS_FILE = "index.json"
SAVE_CACHE_FILE = "cache.json"
ORIGIN_FILE = "origin.json"

_LONGEST_NAME_IN_KEY = 40


class WorktreeRecord:
    """What loopctl knows of a worktree besides its checkpoints. A field is empty when it is not known.

    Damage to this record only makes fields unknown, because saving and recovery both read it and must go on. That errs
    towards keeping work: a worktree of unknown birth is taken for a new one, so the last one's work is pinned.
    """

    def __init__(self, file: str) -> None:
        try:
            self.stored: dict[str, object] = read_record(file)
        except DamagedRecordError:
            self.stored = {}
        self.worktree = self._text("worktree")
        """Its path, as `Repository.relative` gives it."""
        self.birth = self._text("birth")
        """What `birth_of` said of the worktree that was last saved here. The main checkout has none."""
        self.admin = self._text("admin")
        """The name of its git dir."""
        self.retired = self._text("retired")
        """Set once it is removed on purpose: its birth, or "yes" if git no longer listed it."""
        self.repairing = self._text("repairing")
        """The part of a repair that is under way, so that the next repair finishes it after a kill."""

    def __bool__(self) -> bool:
        return bool(self.stored)

    def _text(self, key: str) -> str:
        value = self.stored.get(key)
        if isinstance(value, str) and "\0" not in value:
            return value
        return ""


class WorktreeStore:
    def __init__(self, repo: Repository, path: str) -> None:
        self.repo = repo
        self.path = repo.resolve(path)
        self.key = _key_of_store(repo, self.path)
        self.folder = repo.data("worktrees", self.key)
        self.refs = f"{CHECKPOINT_REFS}{self.key}/"
        self.held: int | None = None
        """The lock's descriptor, while this store holds the lock."""

    def file(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def lock(self, wait: float) -> Lock:
        """Return the one lock that saving, restoring and repairing all take."""
        return _WorktreeLock(self, wait)

    def git(self, git_dir: str = "", work_tree: str = "") -> Git:
        return Git(git_dir or self.repo.common_dir, work_tree, self.held)

    def worktree_git(self) -> Git:
        """Return git for the worktree itself. Raises unless the worktree is sound enough to be read."""
        git_dir = git_dir_of(self.repo, self.path)
        if git_dir is not None:
            return self.git(git_dir, self.path)
        if os.path.isdir(self.path):
            raise self.broken("is not a worktree of this repository")
        raise self.broken("is missing")

    def broken(self, problem: str) -> LoopctlError:
        return LoopctlError(f"{self.path} {problem}", f"Run `loopctl recover {printable.argument(self.path)}`.")

    def record(self) -> WorktreeRecord:
        return WorktreeRecord(self.file(RECORD_FILE))

    def note(self, **fields: str) -> None:
        """Set these keys in the record, and keep all others. An empty value removes its key."""
        old = self.record().stored
        new = {**old, "worktree": self.repo.relative(self.path)}
        for key, value in fields.items():
            if value:
                new[key] = value
            else:
                new.pop(key, None)
        if new != old:
            write_record(self.file(RECORD_FILE), new)

    def announce(self) -> None:
        """Tell the shell shims that this worktree has checkpoints."""
        if read_small(self.file(PATH_FILE)) != self.path:
            write_atomic(self.file(PATH_FILE), os.fsencode(self.path) + b"\n")

    def is_announced(self) -> bool:
        return os.path.exists(self.file(PATH_FILE))

    def discard(self, *names: str) -> None:
        for name in names:
            try:
                os.unlink(self.file(name))
            except FileNotFoundError:
                pass


def key_for(stored_path: str) -> str:
    """Name a worktree in refs and folders. The checksum tells apart two folders of the same name."""
    if stored_path == ".":
        return "main"
    characters = [char if char.isascii() and char.isalnum() else "-" for char in os.path.basename(stored_path)]
    name = "".join(characters).strip("-")[:_LONGEST_NAME_IN_KEY].lower() or "x"
    checksum = zlib.crc32(os.fsencode(stored_path))
    return f"{name}-{checksum:08x}"


def _key_of_store(repo: Repository, path: str) -> str:
    """Return the path's key, or where case is ignored, that of the store which another spelling of it began."""
    key = key_for(repo.relative(path))
    if not ignores_case(path) or os.path.isdir(repo.data("worktrees", key)):
        return key
    from loopctl.spelling import folded

    for other_key in _known_keys(repo):
        if folded(path_for_key(repo, other_key)) == folded(path):
            return other_key
    return key


def _known_keys(repo: Repository) -> list[str]:
    folder = repo.data("worktrees")
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def known_stores(repo: Repository) -> list[WorktreeStore]:
    """Return the store of each worktree that loopctl has seen, whether or not it is still there."""
    paths = [path_for_key(repo, key) for key in _known_keys(repo)]
    return [WorktreeStore(repo, path) for path in paths if path]


def path_for_key(repo: Repository, key: str) -> str:
    """Return the path of the worktree that has this key, or "" if its store doesn't say."""
    record = WorktreeRecord(repo.data("worktrees", key, RECORD_FILE))
    if record.worktree:
        return repo.absolute(record.worktree)
    # A damaged record must not hide a lost worktree. The shims' file names it too, and the key proves that file right.
    announced = read_small(repo.data("worktrees", key, PATH_FILE))
    if os.path.isabs(announced) and key_for(repo.relative(announced)) == key:
        return announced
    return ""


class _WorktreeLock(Lock):
    """A lock that git processes inherit, so that after a kill nobody works beside one that is still running."""

    def __init__(self, store: WorktreeStore, wait: float) -> None:
        super().__init__(store.repo.data("locks", f"worktree-{store.key}"), f"the worktree {store.path}", wait=wait)
        self._store = store

    def __enter__(self) -> None:
        super().__enter__()
        self._store.held = self.descriptor

    def __exit__(self, *exception: object) -> None:
        self._store.held = None
        super().__exit__(*exception)
