"""Change an index. The work is done on a draft, which takes the real one's place in a single rename."""

import os

from loopctl.errors import LoopctlError
from loopctl.git.plumbing import Git, join_fields
from loopctl.system.atomic_files import sync_file, sync_folder

DRAFT = "index.loopctl"
"""The draft's name in the git dir."""


def set_entries(git: Git, entries: dict[str, str], conflicts: dict[str, list[str]] | None = None) -> None:
    """Put entries into the index. An empty entry removes its path, and `conflicts` gives stages 1, 2 and 3."""
    by_stage = {path: [entry] for path, entry in entries.items()}
    for path, sides in (conflicts or {}).items():
        by_stage[path] = ["", *sides]
    if not by_stage:
        return
    null_id = "0" * len(git.text("hash-object", "--stdin"))
    # Each path is removed first, so that none of its old stages stays.
    lines = [f"0 {null_id}\t{path}" for path in by_stage]
    for path, staged in by_stage.items():
        for stage, entry in enumerate(staged):
            if entry:
                lines.append(f"{entry} {stage}\t{path}")
    git.run("update-index", "-z", "--index-info", input=join_fields(lines))


def replace_index(git_dir: str) -> None:
    """Make the draft the index without regard to index.lock. Use this only where no git can be running."""
    draft = os.path.join(git_dir, DRAFT)
    _sync_file(draft)
    os.replace(draft, os.path.join(git_dir, "index"))
    sync_folder(git_dir)


def swap_index(git_dir: str, expected: bytes) -> None:
    """Make the draft the index under git's lock, unless the index differs from the `expected` that it started from."""
    draft = os.path.join(git_dir, DRAFT)
    lock = os.path.join(git_dir, "index.lock")
    _sync_file(draft)
    clear_or_refuse_lock(git_dir)
    _take_lock_with(draft, lock)
    try:
        if index_bytes(git_dir) != expected:
            raise _changed_meanwhile()
        os.replace(lock, os.path.join(git_dir, "index"))
    except BaseException:
        os.unlink(lock)
        raise
    if os.path.exists(draft):
        os.unlink(draft)
    sync_folder(git_dir)


def clear_or_refuse_lock(git_dir: str) -> None:
    """Remove the lock that a killed `swap_index` left, and raise if there is any other."""
    draft = os.path.join(git_dir, DRAFT)
    lock = os.path.join(git_dir, "index.lock")
    if os.path.exists(lock) and os.path.exists(draft) and os.path.samefile(lock, draft):
        os.unlink(lock)
    if os.path.lexists(lock):
        raise LoopctlError(f"{lock} exists", "Wait for git to finish, or delete that file if no git is running.")


def index_bytes(git_dir: str) -> bytes:
    try:
        with open(os.path.join(git_dir, "index"), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def _take_lock_with(draft: str, lock: str) -> None:
    """Create git's lock file with the draft's content."""
    try:
        os.link(draft, lock)  # Being the same file as the draft is what marks this lock as ours.
    except FileExistsError:
        raise _changed_meanwhile() from None
    except OSError:
        # This file system has no hard links.
        os.close(os.open(lock, os.O_CREAT | os.O_EXCL))
        os.replace(draft, lock)


def _sync_file(path: str) -> None:
    with open(path, "rb") as file:
        sync_file(file.fileno())


def _changed_meanwhile() -> LoopctlError:
    return LoopctlError("Another git command changed the index meanwhile", "Run the command again.")
