"""Fetch a card's parcel and read it, or refuse it."""

import json
from dataclasses import dataclass
from typing import Any

from loopctl.checkpoints.history import checkpoint_at
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.save.exclusions import MIB
from loopctl.checkpoints.stored_format import CHECKPOINT_REFS, checkpoint_ref
from loopctl.config import Config
from loopctl.errors import BusyError
from loopctl.git.objects import list_tree, read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.incoming.refusal import RefusedCopyError, check_paths, refusing_malformed
from loopctl.remote.incoming.work_checks import check_plain_files, check_size, check_work, total_bytes
from loopctl.remote.lfs_content import misnamed_lfs_content
from loopctl.remote.parcel_format import LFS_FOLDER, LOANS, below
from loopctl.repository import Repository
from loopctl.system.versioned_json import FORMAT_VERSION, NewerFormatError

_MOST_LOOP_BYTES = 256 * MIB
_LARGEST_NUMBER = 10**18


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
        _check_numbers(keys)
        return keys

    @property
    def loans(self) -> dict[str, str]:
        return {str(path): str(digest) for path, digest in self.json_in(LOANS).get("lent", {}).items()}

    @property
    def ignored_loans(self) -> list[str]:
        ignored = set(self.json_in(LOANS).get("ignored", []))
        return [path for path in self.loans if path in ignored]


def fetch_contents(repo: Repository, config: Config, remote: Remote, card: Card) -> Contents:
    if card.problem:
        raise card.problem
    fetch_card(repo, remote, card)
    with refusing_malformed(card):
        return _read(Git(repo.common_dir), config, card)


def fetch_card(repo: Repository, remote: Remote, card: Card) -> None:
    """The fetch brings objects and moves no ref, so no setting of the user's can make it delete one."""
    git = Git(repo.common_dir)
    remote.transport(git).fetch(remote.prefix + card.id, "--update-shallow")
    if not git.using(GIT_NO_LAZY_FETCH="1").commit_of(card.commit):
        raise BusyError(f"Another machine has just written the remote's {card.name}", "See `loopctl status --remote`.")


def _read(git: Git, config: Config, card: Card) -> Contents:
    checkpoint_commit, tip = git.resolve([f"{card.parcel}^1", f"{card.parcel}^2"])
    if not checkpoint_commit:
        raise LookupError(card.parcel)
    checkpoint = checkpoint_at(git, checkpoint_ref(CHECKPOINT_REFS, 0), checkpoint_commit)
    check_work(git, config, card, checkpoint)

    entries = list_tree(git, card.parcel)
    check_paths(card, entries)
    check_plain_files(card, entries)
    lfs_content = below(LFS_FOLDER, entries)
    check_size(git, config, card, lfs_content)
    if misnamed := misnamed_lfs_content(git, lfs_content):
        raise RefusedCopyError(card, f"its LFS content {misnamed[0]} is not what that name says")

    own = {name: id_of(entry) for name, entry in entries.items() if not name.startswith(LFS_FOLDER)}
    blob_ids = list(own.values())
    if len(own) > 2 * config.max_new_files or total_bytes(git, blob_ids) > _MOST_LOOP_BYTES:
        raise RefusedCopyError(card, "its state and documents are larger than any that loopctl saves")
    files = dict(zip(own, read_blobs(git, blob_ids), strict=True))
    contents = Contents(card, checkpoint, tip, files, lfs_content)
    check_paths(card, [*contents.loans, *contents.ignored_loans])
    return contents


def _check_numbers(value: object) -> None:
    """Python reads NaN and numbers of any length, which could be neither stored nor shown."""
    if isinstance(value, dict):
        _check_numbers(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            _check_numbers(item)
    elif isinstance(value, int | float) and not -_LARGEST_NUMBER < value < _LARGEST_NUMBER:
        raise ValueError(value)
