"""The versions of its plan that a loop keeps."""

from enum import StrEnum

from loopctl.loops.record.store import loop_folder
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic


class Copy(StrEnum):
    """Both are caches."""

    FOLLOWED = "plan-followed"
    """The user's file when the loop's tasks were last taken from it."""
    CARRIED = "plan-carried"
    """The user's file when its edits were last carried into the worktree."""


def read_copy(repo: Repository, key: str, copy: Copy) -> bytes | None:
    try:
        with open(loop_folder(repo, key, copy), "rb") as file:
            return file.read() or None
    except OSError:
        return None


def keep_copy(repo: Repository, key: str, copy: Copy, data: bytes) -> None:
    if data != read_copy(repo, key, copy):
        write_atomic(loop_folder(repo, key, copy), data)


def own_plan_folder(repo: Repository, key: str) -> str:
    """A loop from another machine follows a plan in here if the checkout lacks its own. The user edits that one."""
    return loop_folder(repo, key, "plan")
