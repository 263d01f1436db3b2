"""Tell whether what the remote has of a loop is this clone's, and say so where it is not."""

from contextlib import suppress

from loopctl.errors import BusyError, LoopctlError
from loopctl.remote.card import Card
from loopctl.remote.link import Link, LinkFile
from loopctl.remote.reasons import REMOTE_WENT_BACK, taken_over_by
from loopctl.remote.write_counts import includes
from loopctl.repository import Repository
from loopctl.system.machine import place_of
from loopctl.system.printable import argument


class MovedError(BusyError):
    """The ref holds what another clone wrote, or with no `card` is gone."""

    def __init__(self, name: str, card: Card | None, link: Link | None = None) -> None:
        self.card = card
        self.is_older = bool(card and link and is_older(card, link))
        self.machine = (card.writer.machine or "another machine") if card else ""
        resume = f"loopctl resume {argument(name)}"
        if card is None:
            message = f"{name} is gone from the remote: it was merged or forgotten elsewhere, or its ref was deleted"
            hint = (
                f"To drop this clone's copy: `loopctl clean {argument(name)}`. "
                f"To go on with it all the same: `{resume} --take-over`."
            )
        elif self.is_older:
            message = f"The remote's copy of {name} is older than this clone's"
            hint = (
                "The remote may have been put back from a backup, or named again after another. "
                f"To go on with this clone's: `loopctl remote forget {card.id}`, and try again. "
                "To go on with the remote's, take it up in a new clone."
            )
        elif card.is_held:
            message = f"{name} is held by {self.machine}"
            hint = f"Run `loopctl handoff {argument(card.name)}` there. If it is gone: `{resume} --take-over`."
        else:
            message = f"{name} has gone on at {self.machine}"
            hint = f"`{resume}` brings it here."
        super().__init__(message, hint)

    @property
    def reason(self) -> str:
        """For the record of a loop that this has stopped."""
        return REMOTE_WENT_BACK if self.is_older else taken_over_by(self.machine)


def is_ours(repo: Repository, link: Link, card: Card) -> bool:
    """Tell whether this clone has the card's work, and may write over it.

    Who wrote it is not enough, since the clone may have been put back from a backup since. But while the writer runs,
    it may have published again between the reading of the card and that of the link.
    """
    if link.is_arriving or is_held_by_other_clone(repo, card):
        return False
    return link.knows(card.commit) or card.writer.is_at_work_in(repo)


def is_older(card: Card, link: Link) -> bool:
    """A clone that was put back from a backup repeats its counts, so such a card is still not written over unasked."""
    return bool(card.writes) and card.writes != link.writes and includes(link.writes, card.writes)


def is_held_by_other_clone(repo: Repository, card: Card) -> bool:
    return card.is_held and card.writer.place != place_of(repo.common_dir)


def insist_on_ours(link_file: LinkFile, link: Link, card: Card) -> None:
    """`link` was read before the card. It is read again, since a driver may have published and ended in between."""
    repo, later = link_file.repo, link_file.read() or link
    was_passed_meanwhile = is_older(card, later) and not includes(link.writes, card.writes)
    if is_ours(repo, link, card) or is_ours(repo, later, card) or was_passed_meanwhile:
        return
    note_move(link_file, card)
    raise MovedError(link_file.name, card, link)


def note_move(link_file: LinkFile, card: Card) -> None:
    """Let `status`, which doesn't ask the remote, know of it. Whoever else has the link finds out by itself."""
    if card.writer.place == place_of(link_file.repo.common_dir):
        return
    with suppress(LoopctlError, OSError), link_file.lock(wait=0):
        link = link_file.read()
        if link and not link.knows(card.commit) and not is_older(card, link) and link.moved_to != card.writer.machine:
            link_file.write(link._replace(moved_to=card.writer.machine))
