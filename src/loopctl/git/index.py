"""Change an index. The work is done on a draft, which takes the real one's place in a single rename."""

import os

from loopctl.errors import LoopctlError
from loopctl.git.plumbing import Git, join_fields
from loopctl.system.atomic_files import sync_folder

DRAFT = "index.loopctl"


def set_entries(git: Git, entries: dict[str, str], conflicts: dict[str, list[str]] | None = None) -> None:
    """An empty entry removes its path. `conflicts` gives stages 1, 2 and 3."""
    stages = {path: [entry] for path, entry in entries.items()}
    stages |= {path: ["", *three] for path, three in (conflicts or {}).items()}
    if not stages:
        return
    nothing = "0" * len(git.text("hash-object", "--stdin"))
    lines = [f"0 {nothing}\t{path}" for path in stages]
    lines += [f"{entry} {stage}\t{path}" for path in stages for stage, entry in enumerate(stages[path]) if entry]
    git.run("update-index", "-z", "--index-info", input=join_fields(lines))


def replace_index(git_dir: str) -> None:
    """Ignores index.lock: only for a worktree in which no git can be running."""
    with open(draft := os.path.join(git_dir, DRAFT), "rb") as file:
        os.fsync(file.fileno())
    os.replace(draft, os.path.join(git_dir, "index"))
    sync_folder(git_dir)


def check_unlocked(git_dir: str) -> None:
    """Also removes the lock that a killed `swap_index` left."""
    lock, draft = os.path.join(git_dir, "index.lock"), os.path.join(git_dir, DRAFT)
    if os.path.exists(lock) and os.path.exists(draft) and os.path.samefile(lock, draft):
        os.unlink(lock)
    if os.path.lexists(lock):
        raise LoopctlError(f"{lock} exists", "Wait for git to finish, or delete that file if no git is running.")


def swap_index(git_dir: str, expected: bytes) -> None:
    """Takes git's lock, and refuses unless the index still has the bytes that the draft started from."""
    index, lock, draft = (os.path.join(git_dir, name) for name in ("index", "index.lock", DRAFT))
    with open(draft, "rb") as file:
        os.fsync(file.fileno())
    check_unlocked(git_dir)
    try:
        os.link(draft, lock)  # Being the same file as the draft is what marks this lock as ours.
    except FileExistsError:
        raise _changed_meanwhile() from None
    except OSError:
        os.close(os.open(lock, os.O_CREAT | os.O_EXCL))
        os.replace(draft, lock)
    try:
        if index_bytes(git_dir) != expected:
            raise _changed_meanwhile()
        os.replace(lock, index)
    except BaseException:
        os.unlink(lock)
        raise
    if os.path.exists(draft):
        os.unlink(draft)
    sync_folder(git_dir)


def index_bytes(git_dir: str) -> bytes:
    try:
        with open(os.path.join(git_dir, "index"), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def _changed_meanwhile() -> LoopctlError:
    return LoopctlError("Another git command changed the index meanwhile", "Run the command again.")
