"""One loop's ref on the remote, which moves only by compare-and-swap. That is all that keeps two drivers apart."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from loopctl.checkpoints.stored_format import REMOTE_REFS
from loopctl.git.plumbing import Git
from loopctl.git.refs import change_refs
from loopctl.git.transport import NoAnswerError, RemoteError
from loopctl.remote.address import Remote
from loopctl.remote.card import Card, Summary, new_writer, read_cards, write_card
from loopctl.remote.catalog import find_card
from loopctl.remote.link import Link, LinkFile
from loopctl.remote.ownership import MovedError, is_held_by_other_clone
from loopctl.remote.write_counts import WriteCounts, with_more
from loopctl.system.machine import uptime

WORKING_SHARE = 2 / 3
"""How much of a term a holder works for. The rest is left for pausing its agent, and for clocks that drift."""

_TRIES = 3
_NO_REF = ""
_SIGNS_OF_LOCKED_REF = ("cannot lock ref", "failed to update ref")


class Parcel(NamedTuple):
    commit: str
    summary: Summary
    saved_digest: str = ""
    """The digest of the checkpoint that it was packed from."""
    saved_head: str = ""
    """The commit that its work is against."""


class Slot:
    """The caller holds the link's lock.

    Each write raises MovedError if another clone has written meanwhile, and RemoteError if its outcome is unknown.
    """

    def __init__(self, remote: Remote, link_file: LinkFile, link: Link) -> None:
        self.remote = remote
        self.link_file = link_file
        self.link = link
        self.gives_up: Callable[[], bool] = lambda: False
        self.may_be_taken = bool(link.commit)
        """Whether another machine may have seen the loop. Until then there is no lease to lose."""
        self.renewed_at = 0.0
        """The `uptime` at which the last good push began."""
        self._repo = link_file.repo
        self._git = Git(self._repo.common_dir)
        self._writer = new_writer(self._repo)
        self._card_read: Card | None = None

    @property
    def has_lease(self) -> bool:
        return self.link.has_lease(self.remote.term)

    def note(self, link: Link) -> None:
        self.link = link
        self.link_file.write(link)

    def last_parcel(self) -> Parcel | None:
        """Return what the remote has from this clone, or gave it."""
        card = self._last_card()
        if card is None:
            return None
        return Parcel(card.parcel, card.summary, self.link.saved_digest, self.link.saved_head)

    def publish(self, parcel: Parcel, *, holds: bool) -> None:
        """Send new work, and with it take, renew or give up the lease."""
        self._write(lambda: parcel, holds=holds)
        self.note_up_to_date()

    def renew(self, *, holds: bool, is_behind: bool = False) -> None:
        """Take, renew or give up the lease, and leave the remote the work that it has."""

        def what_the_remote_has() -> Parcel:
            last = self.last_parcel()
            assert last
            return last._replace(summary=last.summary._replace(is_behind=True)) if is_behind else last

        self._write(what_the_remote_has, holds=holds)

    def note_up_to_date(self) -> None:
        self.note(self.link._replace(sent_at=time.time(), problem=""))

    def claim(self, card: Card) -> None:
        """Take the lease on work that this clone is yet to take in. Unless that succeeds, the link stays as it is."""
        parcel = Parcel(card.parcel, card.summary, self.link.saved_digest, self.link.saved_head)
        writes = with_more(card.writes, self._writer.place, 1)
        commit = write_card(self._git, card.summary, self._writer, self.remote.term, writes, [card.parcel])
        began = uptime()
        for tries_left in reversed(range(_TRIES)):
            try:
                self._swap(card.commit, commit)
                break
            except RemoteError as error:
                present = self._card_after(error)
                if present and present.commit == commit:
                    break
                if present is None or present.commit != card.commit:
                    raise MovedError(self.link_file.name, present) from None
                if not (_was_locked(error) and tries_left):
                    raise
        self.link = self.link._replace(is_arriving=True)
        self._note_landed(commit, writes, parcel, began, holds=True)

    def _write(self, parcel_to_send: Callable[[], Parcel], *, holds: bool) -> None:
        """The parcel is asked for at each try, since a try may show that an earlier push of ours did land."""
        before = self.link
        expected = self._expected_commit()
        for tries_left in reversed(range(_TRIES)):
            parcel = parcel_to_send()
            # Each card that may yet land gets a count of its own, so that a return can tell which one did.
            writes = with_more(self.link.writes, self._writer.place, len(self.link.pending) + 1)
            commit = self._new_card(parcel, writes, holds=holds)
            # Another machine's wait begins when it sees the commit, which can't be before this.
            began = uptime()
            try:
                self._swap(expected, commit)
                break
            except RemoteError as error:
                card = self._card_after(error)
                if card and card.commit == commit:
                    break
                present = self._own_commit(card, had_lease=before.has_lease(self.remote.term))
                was_refused = present == expected and not _was_locked(error)
                if was_refused or not tries_left:
                    raise
                expected = present
        self._note_landed(commit, writes, parcel, began, holds=holds)

    def _new_card(self, parcel: Parcel, writes: WriteCounts, *, holds: bool) -> str:
        """It is noted before it is pushed, since a push can land after its process was killed."""
        term = self.remote.term if holds else 0.0
        commit = write_card(self._git, parcel.summary, self._writer, term, writes, self._parents(parcel))
        lease_ends = self.link.lease_ends if holds else 0.0
        self.note(self.link._replace(pending=(*self.link.pending, commit), lease_ends=lease_ends))
        return commit

    def _swap(self, expected: str, commit: str) -> None:
        self.remote.transport(self._git, self.gives_up).swap(self.remote.prefix + self.link.id, expected, commit)

    def _card_after(self, error: RemoteError) -> Card | None:
        """A lost answer, a stale lock on the server and a lost race all look alike, so the ref decides."""
        self.may_be_taken = self.may_be_taken or error.may_have_landed
        if isinstance(error, NoAnswerError):
            raise error
        return find_card(self._repo, self.remote, self.link.id, self.gives_up)

    def _own_commit(self, present: Card | None, *, had_lease: bool) -> str:
        """Return what the ref holds, provided that this clone may write over it."""
        if present is None:
            self.may_be_taken = self.link.was_published_to(self.remote)
            # Without the lease, a missing ref may mean that another machine took the loop and finished it.
            if had_lease or not self.may_be_taken:
                return _NO_REF
        elif self.link.knows(present.commit) and not is_held_by_other_clone(self._repo, present):
            self._adopt(present)
            return present.commit
        moved = MovedError(self.link_file.name, present, self.link)
        with suppress(OSError):
            self.note(self.link._replace(moved_to="" if moved.is_older else moved.machine, lease_ends=0.0))
        raise moved

    def _adopt(self, card: Card) -> None:
        """A renewal must carry that push's work on, or it would take the remote back to the work before."""
        if card.commit != self.link.commit:
            self.link = self.link._replace(
                address=self.remote.address, commit=card.commit, writes=card.writes, saved_digest=""
            )
            self._keep_objects()

    def _note_landed(self, commit: str, writes: WriteCounts, parcel: Parcel, began: float, *, holds: bool) -> None:
        # The driver's thread would pause its agent if it saw that a lease is needed before it saw the lease.
        self.link = self.link._replace(
            address=self.remote.address,
            commit=commit,
            writes=writes,
            pending=(),
            saved_digest=parcel.saved_digest,
            saved_head=parcel.saved_head,
            moved_to="",
            was_handed_off=self.link.was_handed_off and not holds,
            lease_ends=began + self.remote.term * WORKING_SHARE if holds else 0.0,
            keeper=self._writer.process,
        )
        self.may_be_taken = True
        self.renewed_at = began
        self._keep_objects()
        self.link_file.write(self.link)

    def _keep_objects(self) -> None:
        change_refs(self._repo, self._git, {REMOTE_REFS + self.link.id: self.link.commit})

    def _last_card(self) -> Card | None:
        if not self.link.commit:
            return None
        if self._card_read is None or self._card_read.commit != self.link.commit:
            [self._card_read] = read_cards(self._git, {self.link.id: self.link.commit})
        return None if self._card_read.problem else self._card_read

    def _expected_commit(self) -> str:
        """A copy of a clone remembers the original's lease. Expecting no ref, it has to read the ref first."""
        card = self._last_card()
        return _NO_REF if card and is_held_by_other_clone(self._repo, card) else self.link.commit

    def _parents(self, parcel: Parcel) -> list[str]:
        """git leaves out only what the parents of new commits have, so the last parcel's trees are made parents."""
        last = self.last_parcel()
        if last is None or last.commit == parcel.commit:
            return [parcel.commit]
        trees = self._git.resolve([last.commit, *(f"{last.commit}^1^{number}" for number in (2, 4, 5))])
        return [parcel.commit, *dict.fromkeys(commit for commit in trees if commit)]


def _was_locked(error: RemoteError) -> bool:
    """The winner of a race may have the ref locked, and not have moved it yet."""
    return any(sign in error.message for sign in _SIGNS_OF_LOCKED_REF)
