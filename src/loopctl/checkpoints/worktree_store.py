"""Where loopctl keeps what it knows of one worktree. All of it is found from the path, so it outlives the worktree."""

import os
import zlib

from loopctl.errors import LoopctlError
from loopctl.git.plumbing import Git
from loopctl.git.worktree_files import git_dir_of, read_small
from loopctl.repository import Repository, real_path
from loopctl.system import printable
from loopctl.system.atomic_files import write_atomic
from loopctl.system.locks import Lock
from loopctl.system.versioned_json import read_cache, write_record

CHECKPOINT_REFS = "refs/loopctl/checkpoints/"
PIN_REFS = "refs/loopctl/pins/"
LOOP_REFS = "refs/loopctl/loops/"


class WorktreeStore:
    """The record holds `worktree` (its stored path), `birth`, `admin` and at times `retired` or `repairing`."""

    def __init__(self, repo: Repository, path: str) -> None:
        self.repo = repo
        self.path = real_path(path)
        stored = repo.relative(self.path)
        name = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.path.basename(stored)).strip("-")
        self.key = "main" if stored == "." else f"{name[:40].lower() or 'x'}-{zlib.crc32(os.fsencode(stored)):08x}"
        self.folder = repo.data("worktrees", self.key)
        self.refs = f"{CHECKPOINT_REFS}{self.key}/"
        self.held: int | None = None

    def file(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def lock(self, wait: float) -> Lock:
        """Saving, restoring and repairing all take this one."""
        return _WorktreeLock(self, wait)

    def git(self, git_dir: str = "", work_tree: str = "") -> Git:
        return Git(git_dir or self.repo.common_dir, work_tree, self.held)

    def worktree_git(self) -> Git:
        """Raises unless the worktree is sound enough to be read."""
        if (git_dir := git_dir_of(self.repo, self.path)) is None:
            raise self.broken("is not a worktree of this repository" if os.path.isdir(self.path) else "is missing")
        return self.git(git_dir, self.path)

    def broken(self, problem: str) -> LoopctlError:
        return LoopctlError(f"{self.path} {problem}", f"Run `loopctl recover {printable.argument(self.path)}`.")

    def record(self) -> dict[str, str]:
        return read_cache(self.file("record.json"))

    def note(self, **fields: str) -> None:
        """An empty value removes its field."""
        old = self.record()
        merged = {**old, "worktree": self.repo.relative(self.path), **fields}
        if (new := {name: value for name, value in merged.items() if value}) != old:
            write_record(self.file("record.json"), new)

    def announce(self) -> None:
        """Tell the shell shims that this worktree has checkpoints."""
        if read_small(self.file("path")) != self.path:
            write_atomic(self.file("path"), os.fsencode(self.path) + b"\n")

    def discard(self, *names: str) -> None:
        for name in names:
            try:
                os.unlink(self.file(name))
            except FileNotFoundError:
                pass


def known_stores(repo: Repository) -> list[WorktreeStore]:
    folder = repo.data("worktrees")
    keys = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    records = (read_cache(os.path.join(folder, key, "record.json")) for key in keys)
    return [WorktreeStore(repo, repo.absolute(record["worktree"])) for record in records if "worktree" in record]


def time_of(ref: str) -> float:
    """A checkpoint's ref is named for the millisecond it was made in."""
    return int(ref.rpartition("/")[2]) / 1000


def pin_ref(ref: str) -> str:
    return PIN_REFS + ref.removeprefix(CHECKPOINT_REFS)


class _WorktreeLock(Lock):
    """git processes inherit it, so that after a kill nobody works beside one that is still running."""

    def __init__(self, place: WorktreeStore, wait: float) -> None:
        super().__init__(place.repo.data("locks", f"worktree-{place.key}"), f"the worktree {place.path}", wait=wait)
        self._place = place

    def __enter__(self) -> None:
        super().__enter__()
        self._place.held = self.descriptor

    def __exit__(self, *exception: object) -> None:
        self._place.held = None
        super().__exit__(*exception)
