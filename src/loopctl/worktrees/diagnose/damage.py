"""The kinds of damage, and what a diagnosis says. docs/recovery.md has the table."""

from dataclasses import dataclass
from enum import Enum


class Damage(Enum):
    NONE = "none"
    DELETED = "deleted"
    GONE = "gone"
    BARE_FOLDER = "bare_folder"
    HALF_CHECKOUT = "half_checkout"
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
    IN_USE = "in_use"
    LOST = "lost"


_LEFT_TO_THE_USER = (Damage.FOREIGN, Damage.BRANCH_BUSY, Damage.WRONG_BRANCH, Damage.IN_USE, Damage.LOST)


@dataclass(frozen=True)
class Tip:
    commit: str
    source: str = ""
    """Where it was found, if the branch has to be made again."""


@dataclass(frozen=True)
class Diagnosis:
    path: str
    branch: str
    damage: Damage
    summary: str
    remedy: str
    """What repair would do; or, if it can't, what the user can."""
    vanished: bool = False
    """The directory is gone, but git still lists it."""
    git_dir: str = ""
    tip: Tip | None = None
    found_at: str = ""
    notes: tuple[str, ...] = ()
    """Worth saying, but not ours to change."""
    asked_branch: str = ""
    claim: bool = False

    @property
    def healthy(self) -> bool:
        return self.damage is Damage.NONE

    @property
    def repairable(self) -> bool:
        return self.damage not in _LEFT_TO_THE_USER

    def as_json(self) -> dict[str, object]:
        fields = ("path", "branch", "summary", "remedy", "healthy", "repairable", "notes")
        return {"damage": self.damage.value, **{name: getattr(self, name) for name in fields}}
