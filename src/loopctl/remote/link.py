"""What this clone remembers of one ref on the remote. It is changed under its own lock."""

import os
import re
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from loopctl.checkpoints.stored_format import REMOTE_REFS
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.plumbing import Git
from loopctl.git.refs import change_refs
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.record.store import loop_folder, recorded_keys
from loopctl.loops.untrusted_values import slug
from loopctl.remote.address import Remote
from loopctl.remote.write_counts import NO_WRITES, WriteCounts, write_counts_in
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.locks import Lock
from loopctl.system.machine import uptime
from loopctl.system.versioned_json import DamagedRecordError, read_record, typed_value, write_record

_FILE = "remote.json"
_REMOTE_ID = re.compile(r"[a-z0-9-]{1,32}-[0-9a-f]{12}")
_NUMBER = (int, float)


class Link(NamedTuple):
    id: str
    """The end of the ref's name."""
    began: str = ""
    """`Loop.began` when the link was made, or the worktree's branch."""

    # What the ref holds, as far as this clone knows.
    address: str = ""
    """The remote on which `commit` was seen."""
    commit: str = ""
    """The card that this clone last wrote or took. Empty until then."""
    writes: WriteCounts = NO_WRITES
    """That card's."""
    pending: tuple[str, ...] = ()
    """The cards that it has pushed since, with no word on whether they landed."""
    is_arriving: bool = False
    """The remote's copy is being written over this clone's, which until then is neither run nor published."""
    saved_digest: str = ""
    """The digest of the checkpoint that was last published."""
    saved_head: str = ""
    """The commit that the published work is against."""
    after: str = ""
    """The remote's ID of the loop that this one waits for."""

    # What `status` shows.
    sent_at: float = 0.0
    """When the remote last had all that there was to send."""
    problem: str = ""
    moved_to: str = ""
    """The machine that has taken the loop since."""
    was_handed_off: bool = False
    """Whether `handoff` has sent it since it was last held here."""

    # The lease, for hooks and for the next process that keeps it.
    lease_ends: float = 0.0
    """The `uptime` from which no agent may work."""
    is_offline: bool = False
    keeper: str = ""
    """The process that last kept it."""
    is_kept_for_conversation: bool = False
    """Whether that process does nothing else."""

    def knows(self, commit: str) -> bool:
        return commit == self.commit or commit in self.pending

    def was_published_to(self, remote: Remote) -> bool:
        return bool(self.commit) and self.address == remote.address

    def has_lease(self, term: float) -> bool:
        # After a restart the uptime begins anew, and an old end may lie far ahead.
        return 0 < self.lease_ends - uptime() <= term


def is_remote_id(text: str) -> bool:
    return bool(_REMOTE_ID.fullmatch(text))


def new_link(name: str, began: str = "") -> Link:
    readable = slug(name.encode("ascii", "ignore").decode()) or "loop"
    return Link(f"{readable}-{os.urandom(6).hex()}", began)


class LinkFile:
    def __init__(self, repo: Repository, folder: str, name: str) -> None:
        self.repo = repo
        self.name = name
        """The loop's ID, or the worktree's branch."""
        self._path = os.path.join(folder, _FILE)
        self._due_flag = os.path.join(folder, "publish-now")
        self._lock_name = f"{os.path.basename(folder)}.remote"

    def lock(self, wait: float) -> Lock:
        return Lock(self.repo.data("locks", self._lock_name), f"the remote's copy of {self.name}", wait=wait)

    def read(self) -> Link | None:
        """A damaged link is an error: taken for none, the loop would be published twice, and could run twice."""
        if not os.path.exists(self._path):
            return None
        hint = f"Delete it. {self.name} is then published as a new loop, and `loopctl remote forget` removes the old."
        try:
            return _decode(read_record(self._path))
        except DamagedRecordError as error:
            raise DamagedRecordError(self._path, error.cause, hint) from None
        except (KeyError, TypeError):
            raise DamagedRecordError(self._path, "a value is missing or of the wrong kind", hint) from None

    def write(self, link: Link) -> None:
        self.repo.insist_on_presence()
        write_record(self._path, _encode(link))

    def remove(self) -> None:
        """Forget the ref, and let go of the objects that were kept to make the next push small."""
        with suppress(DamagedRecordError):
            if link := self.read():
                change_refs(self.repo, Git(self.repo.common_dir), {REMOTE_REFS + link.id: ""})
        with suppress(FileNotFoundError):
            os.unlink(self._path)

    def ask_to_publish(self) -> None:
        """Have the keeper, which may be in another process, publish without its usual pause."""
        write_atomic(self._due_flag, b"", durable=False)

    def take_request(self) -> bool:
        try:
            os.unlink(self._due_flag)
        except FileNotFoundError:
            return False
        return True


def link_file_of_loop(repo: Repository, key: str, loop_id: str) -> LinkFile:
    return LinkFile(repo, loop_folder(repo, key), loop_id)


def link_file_of_worktree(store: WorktreeStore, branch: str) -> LinkFile:
    return LinkFile(store.repo, store.folder, branch)


def remote_link_of(repo: Repository, entry: LoopEntry) -> Link | None:
    """Return the loop's own link, which that of an ended loop with the same name is not."""
    if not entry.record.key:
        return None
    link = link_file_of_loop(repo, entry.record.key, entry.id).read()
    return None if link and is_of_earlier_loop(link, entry) else link


def is_of_earlier_loop(link: Link, entry: LoopEntry) -> bool:
    """The record decides, since each resume gives a phases loop a new `began`."""
    if entry.loop is None or link.is_arriving or link.began == entry.loop.began:
        return False
    return entry.record.is_of_earlier_loop(entry.loop)


def linked_keys(repo: Repository) -> dict[str, str]:
    """Map the remote's ID of each loop that this clone has a sound link to, to the loop's key."""
    keys = {}
    for key in recorded_keys(repo):
        with suppress(DamagedRecordError):
            if link := link_file_of_loop(repo, key, key).read():
                keys[link.id] = key
    return keys


def _encode(link: Link) -> dict[str, object]:
    return {
        "id": link.id,
        "began": link.began,
        "address": link.address,
        "commit": link.commit,
        "writes": dict(link.writes),
        "pending": list(link.pending),
        "arriving": link.is_arriving,
        "digest": link.saved_digest,
        "head": link.saved_head,
        "after": link.after,
        "sent_at": link.sent_at,
        "problem": link.problem,
        "moved_to": link.moved_to,
        "handed_off": link.was_handed_off,
        "lease_ends": link.lease_ends,
        "offline": link.is_offline,
        "keeper": link.keeper,
        "for_conversation": link.is_kept_for_conversation,
    }


def _decode(stored: dict[str, Any]) -> Link:
    value = partial(typed_value, stored)
    if not is_remote_id(value("id", str)):
        raise TypeError("id")
    return Link(
        id=value("id", str),
        began=value("began", str),
        address=value("address", str),
        commit=value("commit", str),
        writes=write_counts_in(stored),
        pending=tuple(map(str, value("pending", list))),
        is_arriving=value("arriving", bool),
        saved_digest=value("digest", str),
        saved_head=value("head", str),
        after=value("after", str),
        sent_at=value("sent_at", _NUMBER),
        problem=value("problem", str),
        moved_to=value("moved_to", str),
        was_handed_off=value("handed_off", bool),
        lease_ends=value("lease_ends", _NUMBER),
        is_offline=value("offline", bool),
        keeper=value("keeper", str),
        is_kept_for_conversation=value("for_conversation", bool),
    )
