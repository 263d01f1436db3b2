"""What a checkpoint holds of a submodule or another repository inside the worktree.

Such a repository gets checkpoints of its own, but they go with it when the worktree is deleted. So the outer checkpoint
holds its refs and its newest checkpoint, with their objects in packs that are stored as blobs.
"""

import json
import os
import re
from dataclasses import asdict, dataclass, field

from loopctl.checkpoints.model import MalformedCheckpointError
from loopctl.checkpoints.stored_format import CHECKPOINT_REFS, is_list_of_text
from loopctl.git.admin_files import is_object_id
from loopctl.git.objects import read_blobs
from loopctl.git.plumbing import Git

SETTINGS = r"^(remote\..*\.(url|fetch|promisor|partialclonefilter)|branch\..*\.(remote|merge)|user\.(name|email))$"
"""The keys of git's config that a copy holds."""


@dataclass(frozen=True)
class NestedCopy:
    """The names of the fields are stored, so they can't change."""

    head: str
    branch: str
    """Empty if HEAD is detached."""
    object_format: str
    refs: dict[str, str]
    """Its branches, tags and remote-tracking branches."""
    stashes: list[str]
    """The newest comes first."""
    settings: list[list[str]]
    """Keys and values that say where its remotes are. None of them can name a command."""
    shallow: str = ""
    is_embedded: bool = False
    """Whether its git dir lies in its own folder, and not in that of the outer repository."""
    checkpoint_ref: str = ""
    checkpoint: str = ""
    is_dirty: bool = False
    has_own_commits: bool = False
    """Whether it, or a repository inside it, has commits that no remote has."""
    history_packs: list[str] = field(default_factory=list)
    needs_remote: bool = True
    """Whether those packs leave out the commits that a remote has."""
    work_packs: list[str] = field(default_factory=list)
    """The objects of `checkpoint` that are not in its history."""

    @property
    def has_work(self) -> bool:
        return self.is_dirty or self.has_own_commits

    @property
    def packs(self) -> list[str]:
        return self.history_packs + self.work_packs

    @property
    def tips(self) -> list[str]:
        return sorted({self.head, *self.refs.values(), *self.stashes} - {""})

    @property
    def own_tips(self) -> list[str]:
        """The commits of HEAD, the branches and the stashes. A clone brings tags too, so those are not its own."""
        branches = [commit for ref, commit in self.refs.items() if ref.startswith("refs/heads/")]
        return sorted({self.head, *branches, *self.stashes} - {""})

    def encode(self) -> bytes:
        return json.dumps(asdict(self), sort_keys=True).encode()


def read_copy(git: Git, blob_id: str) -> NestedCopy:
    [text] = read_blobs(git, [blob_id])
    try:
        stored = json.loads(text)
        copy = NestedCopy(**{key: value for key, value in stored.items() if key in NestedCopy.__dataclass_fields__})
        is_sound = _has_sound_values(copy) and _is_harmless(copy)
    except (ValueError, TypeError, AttributeError, RecursionError):
        is_sound = False
    if not is_sound:
        raise MalformedCheckpointError("a nested repository has a setting, a ref or a value that loopctl never copies")
    return copy


def _has_sound_values(copy: NestedCopy) -> bool:
    words = [copy.head, copy.branch, copy.checkpoint, copy.shallow, *(value for _key, value in copy.settings)]
    lists = (words, copy.stashes, copy.history_packs, copy.work_packs)
    if not all(map(is_list_of_text, lists)) or copy.object_format not in ("sha1", "sha256"):
        return False
    return b"\0" not in os.fsencode("".join(words))


def _is_harmless(copy: NestedCopy) -> bool:
    """A copy may have come from another machine, and its words go into git's config and onto its command lines."""
    object_ids = [*copy.tips, *copy.packs, *copy.shallow.split(), *filter(None, [copy.checkpoint])]
    return (
        all(re.fullmatch(SETTINGS, key) for key, _value in copy.settings)
        and all(is_object_id(object_id) for object_id in object_ids)
        and all(re.fullmatch(r"refs/(heads|tags|remotes)/[^\s\0]+", ref, re.ASCII) for ref in copy.refs)
        and bool(re.fullmatch(rf"({CHECKPOINT_REFS}[\w-]+/\d+)?", copy.checkpoint_ref))
    )
