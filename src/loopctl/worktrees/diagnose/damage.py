"""The kinds of damage, and what a diagnosis says. docs/recovery.md has the table."""

from dataclasses import dataclass
from enum import Enum


class Damage(Enum):
    NONE = "none"
    DELETED = "deleted"
    GONE = "gone"
    BARE_FOLDER = "bare_folder"
    HALF_CHECKOUT = "half_checkout"
    HALF_DELETED = "half_deleted"
    UNLISTED = "unlisted"
    UNLINKED = "unlinked"
    MOVED = "moved"
    REPOSITORY_MOVED = "repository_moved"
    REPOSITORY_COPIED = "repository_copied"
    BRANCH_DELETED = "branch_deleted"
    BROKEN_HEAD = "broken_head"
    BROKEN_INDEX = "broken_index"
    EMPTY_OBJECTS = "empty_objects"
    FOREIGN = "foreign"
    BRANCH_BUSY = "branch_busy"
    WRONG_BRANCH = "wrong_branch"
    LEFT_BRANCH = "left_branch"
    IN_USE = "in_use"
    LOST = "lost"


_LEFT_TO_THE_USER = (Damage.FOREIGN, Damage.BRANCH_BUSY, Damage.WRONG_BRANCH, Damage.IN_USE, Damage.LOST)


@dataclass(frozen=True)
class Tip:
    """The commit that a branch or a detached HEAD should be at."""

    commit: str
    source: str = ""
    """Where the commit was found, if the branch has to be recreated."""

    @property
    def short_id(self) -> str:
        return self.commit[:10]


@dataclass(frozen=True)
class Diagnosis:
    """The first damage that a worktree has, with what its repair needs to know."""

    path: str
    branch: str
    damage: Damage
    summary: str
    remedy: str
    """What a repair would do or, where there is none, what the user can."""
    vanished: bool = False
    """The directory is gone, but git still lists it."""
    git_dir: str = ""
    tip: Tip | None = None
    found_at: str = ""
    """Where the worktree is now, if it was moved away from `path`."""
    notes: tuple[str, ...] = ()
    """What the user should know of, but is not ours to change."""
    missing: tuple[str, ...] = ()
    """The tracked files that a half-deleted worktree lacks."""
    lacks_most_files: bool = False
    asked_branch: str = ""
    loops_base: str | None = None
    check_files: bool = False
    claim: bool = False
    """This and the three before it are what `diagnose` was given, so that a repair can ask the same again."""

    @property
    def healthy(self) -> bool:
        return self.damage is Damage.NONE

    @property
    def repairable(self) -> bool:
        return self.damage not in _LEFT_TO_THE_USER

    def as_json(self) -> dict[str, object]:
        return {
            "damage": self.damage.value,
            "path": self.path,
            "branch": self.branch,
            "summary": self.summary,
            "remedy": self.remedy,
            "healthy": self.healthy,
            "repairable": self.repairable,
            "notes": self.notes,
        }
