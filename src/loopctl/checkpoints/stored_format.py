"""The names and values that checkpoints are stored under, which docs/checkpoints.md describes. None may change."""

from __future__ import annotations

TYPE_CHECKING = False  # Importing typing would slow every hook.
if TYPE_CHECKING:
    from typing import TypeGuard

ID_LENGTH = 10

CHECKPOINT_REFS = "refs/loopctl/checkpoints/"
PIN_REFS = "refs/loopctl/pins/"
LOOP_REFS = "refs/loopctl/loops/"
KEPT_REFS = "refs/loopctl/kept/"
REMOTE_REFS = "refs/loopctl/remote/"

# These are in the tree of a checkpoint's last parent, its extras.
MANIFEST = "manifest.json"
EXACT_FOLDER = "exact"
ADMIN_FOLDER = "admin"
NESTED_FOLDER = "nested"

OPERATION_FILES = (
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "MERGE_AUTOSTASH",
    "SQUASH_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "sequencer",
    "rebase-merge",
    "rebase-apply",
)
"""The files and folders of an unfinished merge, rebase or the like, which `ADMIN_FOLDER` holds."""

# These reasons for a checkpoint have a meaning to loopctl. Any other is only shown.
MANUAL = "manual"
BEFORE_RESTORE = "before restore"
PARTLY_RESTORED = "partly restored"
RESTORED = "restored"
BEFORE_UNDO = "before undo"
UNDONE = "undo"
DURING_TURN = "during turn"
CLEAN = "clean"
BEFORE_REMOVAL = "before removal"
HANDOFF = "handoff"
TAKEN_UP = "taken up"


def checkpoint_ref(folder: str, milliseconds: int) -> str:
    """Name a checkpoint for the moment it was made in, padded so that the names sort by time."""
    return f"{folder}{milliseconds:013d}"


def has_time(ref: str) -> bool:
    return ref.rpartition("/")[2].isdecimal()


def milliseconds_of(ref: str) -> int:
    return int(ref.rpartition("/")[2])


def time_of(ref: str) -> float:
    return milliseconds_of(ref) / 1000


def pin_ref(ref: str) -> str:
    """Return the ref that pins a checkpoint's ref, or the folder of pins for a folder of checkpoints."""
    return PIN_REFS + ref.removeprefix(CHECKPOINT_REFS)


def ref_pinned_by(pin: str) -> str:
    return CHECKPOINT_REFS + pin.removeprefix(PIN_REFS)


def is_list_of_text(value: object) -> TypeGuard[list[str]]:
    """Check a value that was read from a file, which may hold anything."""
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
