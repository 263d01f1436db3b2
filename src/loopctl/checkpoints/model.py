"""A stored checkpoint and its extras, read back from the commits that save/write_commit.py wrote."""

import json
import re
from dataclasses import dataclass
from typing import Any

from loopctl.checkpoints.stored_format import (
    ADMIN_FOLDER,
    BEFORE_RESTORE,
    BEFORE_UNDO,
    CHECKPOINT_REFS,
    EXACT_FOLDER,
    ID_LENGTH,
    MANIFEST,
    OPERATION_FILES,
    PARTLY_RESTORED,
    has_time,
    is_list_of_text,
    time_of,
)
from loopctl.errors import LoopctlError
from loopctl.git import sparse
from loopctl.git.admin_files import is_object_id
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import is_in_listed_folder, stays_inside
from loopctl.system.versioned_json import FORMAT_VERSION, NewerFormatError

_CLOCK_TOLERANCE_SECONDS = 5
_STAGE_ENTRY = re.compile(r"([0-7]{6} [0-9a-f]+)?")


class MalformedCheckpointError(LoopctlError):
    """A checkpoint may have come from another machine, and so may hold anything."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"A checkpoint is not as loopctl saves them: {problem}")
        self.problem = problem


@dataclass(frozen=True)
class Checkpoint:
    ref: str
    commit: str
    time: float
    """When it was made. It is the refs' names that give the order, since a clock can be set back."""
    base: str
    """The commit that its changes are against: `head`, or an empty one before the first commit."""
    index: str
    """A commit whose tree is the index."""
    files: str
    """A commit whose tree is the whole worktree, tracked and untracked."""
    extras: str
    """The commit that `read_extras` reads."""
    head: str
    branch: str
    detached: bool
    changes: int
    """How many paths had uncommitted work."""
    worktree: str = ""
    """Where it was made, as `Repository.relative` gives it."""
    reason: str = ""
    message: str = ""
    digest: str = ""
    """Equal for two checkpoints of the same state."""
    previous: str = ""
    """The commit of the checkpoint that was the newest when this one was made. The first release stored none."""
    step: str = ""
    command: str = ""
    """The shell command that an agent was about to run."""
    after_command: str = ""
    """The one that it had run since the last save."""
    follows_reset: bool = False
    """Whether `git reset` had run since the last save."""
    undid: str = ""
    """The commit of the checkpoint whose lost work `undo` had just brought back."""
    has_nested_work: bool = False
    """Whether a repository inside the worktree had uncommitted work, or commits that no remote has."""

    @property
    def id(self) -> str:
        return self.commit[:ID_LENGTH]

    @property
    def key(self) -> str:
        """The key of the store that it belongs to."""
        return self.ref.removeprefix(CHECKPOINT_REFS).partition("/")[0]

    @property
    def is_by_product_of_restore(self) -> bool:
        """Whether a restore saved it on the side, so that it is no state that the user worked in or asked for."""
        return self.reason in (BEFORE_RESTORE, BEFORE_UNDO, PARTLY_RESTORED)


@dataclass(frozen=True)
class Extras:
    """What a checkpoint holds besides the trees of its index and its files."""

    conflicts: dict[str, list[str]]
    """The entries of stages 1, 2 and 3."""
    intent_to_add: list[str]
    assume_unchanged: list[str]
    skip_worktree: list[str]
    filtered: list[str]
    """The files that are stored only as a clean filter's output."""
    sparse: str
    left_out: dict[str, str]
    """Each path that was not saved, with the reason. A folder ends in a slash."""
    exact: dict[str, str]
    """The very bytes of the files that git converted as it stored them."""
    admin: dict[str, str]
    """Files from the git dir: an unfinished operation, and the sparse-checkout patterns."""
    nested: dict[str, str]
    """Each repository inside the worktree, with the id of the blob that `read_copy` reads."""
    deleted_loans: list[str]
    """The lent files that had been deleted from the worktree."""

    @property
    def has_marks(self) -> bool:
        return bool(self.intent_to_add or self.assume_unchanged or self.skip_worktree)


def parse_checkpoint(ref: str, commit: str, parents: list[str], body: str, committed_at: float) -> Checkpoint | None:
    """Read a checkpoint from its commit's parents and message body. Return None if loopctl did not write it."""
    try:
        summary = json.loads(body)
        if summary["version"] > FORMAT_VERSION:
            raise NewerFormatError(f"The checkpoint {commit[:ID_LENGTH]}", summary["version"])
        if not has_time(ref):
            return None
        base, index, _untracked, files, extras = parents
        checkpoint = Checkpoint(
            ref=ref,
            commit=commit,
            time=_true_time(ref, committed_at),
            base=base,
            index=index,
            files=files,
            extras=extras,
            head=summary["head"],
            branch=summary["branch"],
            detached=summary["detached"],
            changes=summary["changes"],
            worktree=summary.get("worktree", ""),
            reason=summary.get("reason", ""),
            message=summary.get("message", ""),
            digest=summary.get("digest", ""),
            previous=summary.get("previous", ""),
            step=summary.get("step", ""),
            command=summary.get("command", ""),
            after_command=summary.get("after_command", ""),
            follows_reset=summary.get("follows_reset", False),
            undid=summary.get("undid", ""),
            has_nested_work=summary.get("nested_work", False),
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return checkpoint if _has_sound_summary(checkpoint) else None


def _has_sound_summary(saved: Checkpoint) -> bool:
    names = [saved.head, saved.branch, saved.worktree, saved.digest, saved.previous, saved.undid]
    remarks = [saved.reason, saved.message, saved.step, saved.command, saved.after_command]
    if not is_list_of_text(names + remarks) or not isinstance(saved.changes, int):
        return False
    return not saved.head or is_object_id(saved.head)


def _true_time(ref: str, committed_at: float) -> float:
    """Return the time in the ref's name, unless that had to follow the name of one made while the clock was ahead."""
    named = time_of(ref)
    if named - committed_at < _CLOCK_TOLERANCE_SECONDS:
        return named
    return committed_at + named % 1


def read_extras(git: Git, checkpoint: Checkpoint) -> Extras:
    with git.start("cat-file", "blob", f"{checkpoint.extras}:{MANIFEST}") as reading:
        entries = list_tree(git, checkpoint.extras, EXACT_FOLDER, ADMIN_FOLDER)
        text = reading.finish()
    try:
        extras = _decode_extras(json.loads(text), entries)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise MalformedCheckpointError("its manifest can't be read") from None
    if not _has_sound_values(extras):
        raise MalformedCheckpointError("its manifest holds the wrong kind of value")
    if stray := _stray_paths(extras):
        raise MalformedCheckpointError(f"it would write to {stray[0]}")
    return extras


def _decode_extras(manifest: dict[str, Any], entries: dict[str, str]) -> Extras:
    return Extras(
        conflicts=manifest["conflicts"],
        intent_to_add=manifest["intent_to_add"],
        assume_unchanged=manifest["assume_unchanged"],
        skip_worktree=manifest["skip_worktree"],
        filtered=manifest["filtered"],
        sparse=manifest["sparse"],
        left_out=manifest["left_out"],
        exact=_entries_below(EXACT_FOLDER, entries),
        admin=_entries_below(ADMIN_FOLDER, entries),
        nested=manifest.get("nested", {}),
        deleted_loans=manifest.get("deleted_loans", []),
    )


def _has_sound_values(extras: Extras) -> bool:
    if not all(isinstance(table, dict) for table in (extras.conflicts, extras.left_out, extras.nested)):
        return False
    marks = (extras.intent_to_add, extras.assume_unchanged, extras.skip_worktree)
    copy_ids = list(extras.nested.values())
    lists = (*marks, extras.filtered, extras.deleted_loans, list(extras.left_out.values()), copy_ids)
    return (
        all(map(is_list_of_text, lists))
        and all(map(is_object_id, copy_ids))
        and all(map(_are_stages, extras.conflicts.values()))
        and extras.sparse in ("", "cone", "patterns")
    )


def _are_stages(stages: object) -> bool:
    return is_list_of_text(stages) and len(stages) == 3 and all(map(_STAGE_ENTRY.fullmatch, stages))


def _stray_paths(extras: Extras) -> list[str]:
    """These paths are written without git's own checks."""
    stray = [path for path in (*extras.nested, *extras.admin) if not stays_inside(path)]
    for name in extras.admin:
        if name != sparse.PATTERNS and name.partition("/")[0] not in OPERATION_FILES:
            stray.append(name)
    return stray


def was_left_out(left_out: dict[str, str], path: str, entry: str) -> bool:
    """Tell whether a checkpoint has no word on a file, whose entry in it is `entry`, because it left that file out."""
    if path in left_out:
        return True
    # A folder that is named as left out may have been saved in part.
    return not entry and is_in_listed_folder(path, left_out)


def _entries_below(folder: str, entries: dict[str, str]) -> dict[str, str]:
    prefix = f"{folder}/"
    return {path.removeprefix(prefix): entry for path, entry in entries.items() if path.startswith(prefix)}
