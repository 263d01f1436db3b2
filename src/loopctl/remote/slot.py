"""One loop's ref on the remote, which moves only by compare-and-swap. That is all that keeps two drivers apart."""

import time
from collections.abc import Callable
from typing import NamedTuple

from loopctl.checkpoints.stored_format import REMOTE_REFS
from loopctl.errors import BusyError
from loopctl.git.plumbing import Git
from loopctl.git.refs import change_refs
from loopctl.git.transport import NoAnswerError, RemoteError
from loopctl.remote.address import Remote
from loopctl.remote.card import Card, Summary, new_writer, read_cards, write_card
from loopctl.remote.catalog import find_card
from loopctl.remote.link import Link, LinkFile
from loopctl.repository import Repository
from loopctl.system.machine import place_of, uptime
from loopctl.system.printable import argument

WORKING_SHARE = 2 / 3
"""How much of a term a holder works for. The rest is left for pausing its agent, and for clocks that drift."""

_TRIES = 3
_SIGNS_OF_LOCKED_REF = ("cannot lock ref", "failed to update ref")


class Parcel(NamedTuple):
    commit: str
    summary: Summary
    saved_digest: str = ""
    """As in `Link`, like `saved_head`."""
    saved_head: str = ""


class MovedError(BusyError):
    """The ref holds what another clone wrote, or with no `card` is gone."""

    def __init__(self, name: str, card: Card | None) -> None:
        self.card = card
        self.machine = (card.writer.machine or "another machine") if card else ""
        resume = f"loopctl resume {argument(name)}"
        if card is None:
            message = f"{name} is gone from the remote: it was merged or forgotten elsewhere, or its ref was deleted"
            super().__init__(message, f"To go on with this clone's copy all the same: `{resume} --take-over`.")
        elif card.is_held:
            hint = (
                f"Run `loopctl handoff {argument(card.name)}` there. If that machine is gone: `{resume} --take-over`."
            )
            super().__init__(f"{name} is held by {self.machine}", hint)
        else:
            super().__init__(f"{name} has gone on at {self.machine}", f"`{resume}` brings it here.")


def is_ours(repo: Repository, link: Link, card: Card) -> bool:
    """Tell whether this clone has all that the card stands for, and may write over it.

    A copy of the clone has the same link, which is why the place counts too.
    """
    is_known_here = card.writer.run in link.runs or card.commit == link.commit
    return is_known_here and (card.writer.place == place_of(repo.common_dir) or not card.is_held)


class Slot:
    """The caller holds the link's lock. Each Slot is a run of its own."""

    def __init__(self, remote: Remote, link_file: LinkFile, link: Link) -> None:
        self.remote = remote
        self.link_file = link_file
        self.link = link
        self.gives_up: Callable[[], bool] = lambda: False
        self.may_be_taken = bool(link.commit)
        """Whether another machine may have seen the loop. Until then there is no lease to lose."""
        self.renewed_at = 0.0
        """The `uptime` at which this run's last good push began."""
        self._repo = link_file.repo
        self._git = Git(self._repo.common_dir)
        self._writer = new_writer(self._repo)

    @property
    def has_lease(self) -> bool:
        return self._is_still_running(self.link.lease_ends)

    def note(self, link: Link) -> None:
        self.link = link
        self.link_file.write(link)

    def last_parcel(self) -> Parcel | None:
        """Return what the remote has from this clone, or gave it."""
        card = self._last_card()
        if card is None:
            return None
        return Parcel(card.parcel, card.summary, self.link.saved_digest, self.link.saved_head)

    def write(self, parcel: Parcel, *, holds: bool, is_latest: bool = True) -> None:
        """Publish the parcel, and take, renew or give up the lease with it. `is_latest` is of this clone's work.

        Raises MovedError if another clone has written meanwhile, and RemoteError if the outcome is unknown.
        """
        if self._writer.run not in self.link.runs:
            self.note(self.link._replace(runs=(*self.link.runs, self._writer.run)))
        lease_ends = self.link.lease_ends
        if not holds:
            self.note(self.link._replace(lease_ends=0.0))
        term = self.remote.term if holds else 0.0
        commit = write_card(self._git, parcel.summary, self._writer, term, self._parents(parcel))
        # Another machine's wait begins when it sees the commit, which can't be before this.
        began = uptime()
        self._swap(commit, lease_ends)
        link = self.link._replace(
            address=self.remote.address,
            commit=commit,
            runs=(self._writer.run,),
            saved_digest=parcel.saved_digest,
            saved_head=parcel.saved_head,
            moved_to="",
            lease_ends=began + term * WORKING_SHARE if holds else 0.0,
            keeper=self._writer.process,
        )
        if is_latest and not parcel.summary.is_behind and not link.is_arriving:
            link = link._replace(sent_at=time.time(), problem="")
        # The driver's thread would pause its agent if it saw that a lease is needed before it saw the lease.
        self.link = link
        self.may_be_taken = True
        self.renewed_at = began
        change_refs(self._repo, self._git, {REMOTE_REFS + link.id: commit})
        self.link_file.write(link)

    def _is_still_running(self, lease_ends: float) -> bool:
        # After a restart the uptime begins anew, and an old end may lie far ahead.
        return 0 < lease_ends - uptime() <= self.remote.term

    def _last_card(self) -> Card | None:
        if not self.link.commit:
            return None
        [card] = read_cards(self._git, {self.link.id: self.link.commit})
        return None if card.problem else card

    def _expected_commit(self) -> str:
        """A copy of a clone remembers the original's lease. Expecting no ref, it has to read the ref first."""
        card = self._last_card()
        if card and not self.link.is_arriving and not is_ours(self._repo, self.link, card):
            return ""
        return self.link.commit

    def _swap(self, commit: str, lease_ends: float) -> None:
        transport = self.remote.transport(self._git, self.gives_up)
        expected = self._expected_commit()
        for attempt in range(1, _TRIES + 1):
            try:
                transport.swap(self.remote.prefix + self.link.id, expected, commit)
                return
            except RemoteError as error:
                # A lost answer, a stale lock on the server and a lost race all look alike, so the ref decides.
                present = self._read_after(error, lease_ends)
                if present == commit:
                    return
                # The winner of a race may have the ref locked, and not have moved it yet.
                was_locked = any(sign in error.message for sign in _SIGNS_OF_LOCKED_REF)
                if (present == expected and not was_locked) or attempt == _TRIES:
                    raise
                expected = present

    def _read_after(self, error: RemoteError, lease_ends: float) -> str:
        """Return what the ref holds after a failed push, provided that this clone may write over it."""
        self.may_be_taken = self.may_be_taken or error.may_have_landed
        if isinstance(error, NoAnswerError):
            raise error
        card = find_card(self._repo, self.remote, self.link.id, self.gives_up)
        if card and is_ours(self._repo, self.link, card):
            return card.commit
        was_published_there = bool(self.link.commit) and self.link.address == self.remote.address
        # Without the lease, a missing ref may mean that another machine took the loop and finished it.
        if card or (was_published_there and not self._is_still_running(lease_ends)):
            moved = MovedError(self.link_file.name, card)
            self.note(self.link._replace(moved_to=moved.machine, lease_ends=0.0))
            raise moved from None
        self.may_be_taken = was_published_there
        return ""

    def _parents(self, parcel: Parcel) -> list[str]:
        """git leaves out only what the parents of new commits have, so the last parcel's trees are made parents."""
        last = self.last_parcel()
        if last is None or last.commit == parcel.commit:
            return [parcel.commit]
        trees = self._git.resolve([last.commit, *(f"{last.commit}^1^{number}" for number in (2, 4, 5))])
        return [parcel.commit, *dict.fromkeys(commit for commit in trees if commit)]
