"""A stored checkpoint, as store.py wrote it."""

import json
from dataclasses import dataclass
from typing import Any

from loopctl.checkpoints.save.save import ID_LENGTH
from loopctl.checkpoints.save.write_commit import MANIFEST
from loopctl.checkpoints.worktree_store import CHECKPOINT_REFS, time_of
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.system.versioned_json import FORMAT_VERSION, NewerFormatError

REF_FORMAT = "%(refname) %(objectname) %(parent)%00%(contents:body)%00"


@dataclass(frozen=True)
class Checkpoint:
    ref: str
    commit: str
    base: str
    """The commit that its changes are against: `head`, or an empty one before the first commit."""
    index: str
    files: str
    """A commit whose tree is the whole worktree, tracked and untracked."""
    extras: str
    head: str
    branch: str
    detached: bool
    changes: int
    worktree: str = ""
    """Where it was made, as `Repository.relative` gives it."""
    reason: str = ""
    message: str = ""
    digest: str = ""

    @property
    def id(self) -> str:
        return self.commit[:ID_LENGTH]

    @property
    def time(self) -> float:
        return time_of(self.ref)

    @property
    def key(self) -> str:
        return self.ref.removeprefix(CHECKPOINT_REFS).partition("/")[0]


@dataclass(frozen=True)
class Extras:
    conflicts: dict[str, list[str]]
    intent_to_add: list[str]
    assume_unchanged: list[str]
    skip_worktree: list[str]
    filtered: list[str]
    sparse: str
    left_out: dict[str, str]
    exact: dict[str, str]
    admin: dict[str, str]

    @property
    def has_marks(self) -> bool:
        return bool(self.intent_to_add or self.assume_unchanged or self.skip_worktree)


def parse_checkpoint(header: str, body: str) -> Checkpoint | None:
    """From the two fields of REF_FORMAT. None for a ref that loopctl did not write."""
    ref, commit, *parents = header.split()
    try:
        summary = json.loads(body)
        if (version := summary.pop("version")) > FORMAT_VERSION:
            raise NewerFormatError(f"The checkpoint {commit[:ID_LENGTH]}", version)
        time_of(ref)
        base, index, _, files, extras = parents
        return Checkpoint(ref, commit, base, index, files, extras, **_known_fields(Checkpoint, summary))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def read_extras(git: Git, checkpoint: Checkpoint) -> Extras:
    with git.start("cat-file", "blob", f"{checkpoint.extras}:{MANIFEST}") as reading:
        folders: dict[str, dict[str, str]] = {"exact": {}, "admin": {}}
        for path, entry in list_tree(git, checkpoint.extras, *folders).items():
            folder, _, name = path.partition("/")
            folders[folder][name] = entry
        return Extras(**_known_fields(Extras, json.loads(reading.finish()) | folders))


def _known_fields(kind: type, values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in kind.__annotations__}
