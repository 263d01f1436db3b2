"""Fetch a card's parcel, and refuse one that is malformed, too large, or has a path that leads elsewhere."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from loopctl.checkpoints.history import NoSuchCheckpointError, checkpoint_at
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.nested_copy import read_copy
from loopctl.checkpoints.save.exclusions import MIB
from loopctl.checkpoints.stored_format import CHECKPOINT_REFS, checkpoint_ref
from loopctl.config import Config
from loopctl.errors import BusyError, LoopctlError
from loopctl.git.objects import blob_sizes, diff_trees, list_tree, read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import stays_inside
from loopctl.git.status import id_of
from loopctl.loops.untrusted_values import is_branch_name
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.parcel_format import LFS_FOLDER, LOANS, below
from loopctl.repository import Repository
from loopctl.system.versioned_json import FORMAT_VERSION, NewerFormatError

_MOST_LOOP_BYTES = 256 * MIB


@dataclass(frozen=True)
class Contents:
    card: Card
    checkpoint: Checkpoint
    """No ref points at it, and its own names no store."""
    tip: str
    """Of its branch. Empty before the first commit."""
    files: dict[str, bytes]
    """The parcel's own, by their names in it."""
    lfs_content: dict[str, str]

    def json_in(self, name: str) -> dict[str, Any]:
        """An absent file has no keys."""
        if name not in self.files:
            return {}
        keys: dict[str, Any] = json.loads(self.files[name])
        if keys["version"] > FORMAT_VERSION:
            raise NewerFormatError(f"The remote's {self.card.name}", keys["version"])
        return keys

    @property
    def loans(self) -> dict[str, str]:
        return {str(path): str(digest) for path, digest in self.json_in(LOANS).get("lent", {}).items()}

    @property
    def ignored_loans(self) -> list[str]:
        return [path for path in self.loans if path in self.json_in(LOANS).get("ignored", [])]


class RefusedCopyError(LoopctlError):
    kind = "bad_remote_copy"

    def __init__(self, card: Card, problem: str, hint: str = "") -> None:
        hint = hint or f"Publish it again from the machine that has it, or run `loopctl remote forget {card.id}`."
        super().__init__(f"The remote's copy of {card.name} is refused: {problem}", hint)


@contextmanager
def refusing_malformed(card: Card) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, NoSuchCheckpointError):
        raise RefusedCopyError(card, "a part of it is missing, or is not as loopctl writes it") from None


def fetch_contents(repo: Repository, config: Config, remote: Remote, card: Card) -> Contents:
    """The fetch brings objects and moves no ref, so no setting of the user's can make it delete one."""
    if card.problem:
        raise card.problem
    git = Git(repo.common_dir)
    remote.transport(git).fetch(remote.prefix + card.id, "--update-shallow")
    if not git.using(GIT_NO_LAZY_FETCH="1").commit_of(card.commit):
        raise BusyError(f"Another machine has just written the remote's {card.name}", "See `loopctl status --remote`.")
    with refusing_malformed(card):
        return _read(git, config, card)


def _read(git: Git, config: Config, card: Card) -> Contents:
    checkpoint_commit, tip = git.resolve([f"{card.parcel}^1", f"{card.parcel}^2"])
    if not checkpoint_commit:
        raise LookupError(card.parcel)
    checkpoint = checkpoint_at(git, checkpoint_ref(CHECKPOINT_REFS, 0), checkpoint_commit)
    _check_checkpoint(git, config, card, checkpoint)

    entries = list_tree(git, card.parcel)
    lfs_content = below(LFS_FOLDER, entries)
    own = {name: entry for name, entry in entries.items() if not name.startswith(LFS_FOLDER)}
    _check_paths(card, [*own, *lfs_content])
    _check_size(git, config, card, lfs_content)
    if len(own) > 2 * config.max_new_files or _total_bytes(git, own) > _MOST_LOOP_BYTES:
        raise RefusedCopyError(card, "its state and documents are larger than any that loopctl saves")
    files = dict(zip(own, read_blobs(git, [id_of(entry) for entry in own.values()]), strict=True))
    contents = Contents(card, checkpoint, tip, files, lfs_content)
    _check_paths(card, [*contents.loans, *contents.ignored_loans])
    return contents


def _check_checkpoint(git: Git, config: Config, card: Card, checkpoint: Checkpoint) -> None:
    if checkpoint.head not in ("", checkpoint.base) or not isinstance(checkpoint.changes, int):
        raise ValueError(checkpoint.head)
    if checkpoint.branch != "" and not is_branch_name(checkpoint.branch):
        raise RefusedCopyError(card, f"`{checkpoint.branch}` is not a branch name")
    for commit in (checkpoint.index, checkpoint.files):
        changes = {path: entry for path, (_, entry) in diff_trees(git, checkpoint.base, commit).items()}
        _check_paths(card, list(changes))
        _check_size(git, config, card, changes)
    extras = read_extras(git, checkpoint)
    _check_paths(card, [*extras.conflicts, *extras.intent_to_add, *extras.exact, *extras.deleted_loans])
    _check_size(git, config, card, extras.exact | extras.admin)
    for copy_id in extras.nested.values():
        read_copy(git, copy_id)


def _check_paths(card: Card, paths: list[str]) -> None:
    for path in paths:
        if not stays_inside(path):
            raise RefusedCopyError(card, f"it has the path {path}")


def _check_size(git: Git, config: Config, card: Card, entries: dict[str, str]) -> None:
    written = {path: entry for path, entry in entries.items() if entry}
    if len(written) > config.max_new_files or _total_bytes(git, written) > config.max_new_mib * MIB:
        problem = f"its work is past the limit of {config.max_new_files} files or {config.max_new_mib:g} MiB"
        raise RefusedCopyError(card, problem, "If you expect that, raise `max_new_files` or `max_new_mib`.")


def _total_bytes(git: Git, entries: dict[str, str]) -> int:
    sizes = blob_sizes(git, list({id_of(entry) for entry in entries.values()}))
    return sum(sizes.get(id_of(entry), 0) for entry in entries.values())
