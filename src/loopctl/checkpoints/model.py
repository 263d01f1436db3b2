"""A stored checkpoint and its extras, read back from the commits that save/write_commit.py wrote."""

import json
from dataclasses import dataclass

from loopctl.checkpoints.stored_format import (
    ADMIN_FOLDER,
    BEFORE_RESTORE,
    CHECKPOINT_REFS,
    EXACT_FOLDER,
    ID_LENGTH,
    MANIFEST,
    PARTLY_RESTORED,
    has_time,
    time_of,
)
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.system.versioned_json import FORMAT_VERSION, NewerFormatError


@dataclass(frozen=True)
class Checkpoint:
    ref: str
    commit: str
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

    @property
    def id(self) -> str:
        return self.commit[:ID_LENGTH]

    @property
    def time(self) -> float:
        return time_of(self.ref)

    @property
    def key(self) -> str:
        """The key of the store that it belongs to."""
        return self.ref.removeprefix(CHECKPOINT_REFS).partition("/")[0]

    @property
    def is_by_product_of_restore(self) -> bool:
        """Whether a restore saved it on the side, so that it is no state that the user worked in or asked for."""
        return self.reason in (BEFORE_RESTORE, PARTLY_RESTORED)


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

    @property
    def has_marks(self) -> bool:
        return bool(self.intent_to_add or self.assume_unchanged or self.skip_worktree)


def parse_checkpoint(ref: str, commit: str, parents: list[str], body: str) -> Checkpoint | None:
    """Read a checkpoint from its commit's parents and message body. Return None if loopctl did not write it."""
    try:
        summary = json.loads(body)
        if summary["version"] > FORMAT_VERSION:
            raise NewerFormatError(f"The checkpoint {commit[:ID_LENGTH]}", summary["version"])
        if not has_time(ref):
            return None
        base, index, _untracked, files, extras = parents
        return Checkpoint(
            ref=ref,
            commit=commit,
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
        )
    except (ValueError, KeyError, TypeError):
        return None


def read_extras(git: Git, checkpoint: Checkpoint) -> Extras:
    with git.start("cat-file", "blob", f"{checkpoint.extras}:{MANIFEST}") as reading:
        entries = list_tree(git, checkpoint.extras, EXACT_FOLDER, ADMIN_FOLDER)
        manifest = json.loads(reading.finish())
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
    )


def _entries_below(folder: str, entries: dict[str, str]) -> dict[str, str]:
    prefix = f"{folder}/"
    return {path.removeprefix(prefix): entry for path, entry in entries.items() if path.startswith(prefix)}
