"""Tell whether what the remote has of a loop is this clone's, and say so where it is not."""

from contextlib import suppress

from loopctl.errors import BusyError, LoopctlError
from loopctl.remote.card import Card
from loopctl.remote.link import Link, LinkFile
from loopctl.repository import Repository
from loopctl.system.machine import place_of
from loopctl.system.printable import argument


class MovedError(BusyError):
    """The ref holds what another clone wrote, or with no `card` is gone."""

    def __init__(self, name: str, card: Card | None) -> None:
        self.card = card
        self.machine = (card.writer.machine or "another machine") if card else ""
        resume = f"loopctl resume {argument(name)}"
        if card is None:
            message = f"{name} is gone from the remote: it was merged or forgotten elsewhere, or its ref was deleted"
            hint = (
                f"To drop this clone's copy: `loopctl clean {argument(name)}`. "
                f"To go on with it all the same: `{resume} --take-over`."
            )
        elif card.is_held:
            message = f"{name} is held by {self.machine}"
            hint = f"Run `loopctl handoff {argument(card.name)}` there. If it is gone: `{resume} --take-over`."
        else:
            message = f"{name} has gone on at {self.machine}"
            hint = f"`{resume}` brings it here."
        super().__init__(message, hint)


def is_ours(repo: Repository, link: Link, card: Card) -> bool:
    """Tell whether this clone has the card's work, and may write over it.

    Who wrote it is not enough, since the clone may have been put back from a backup since. But while the writer runs,
    it may have published again between the reading of the card and that of the link.
    """
    if link.is_arriving or is_held_by_other_clone(repo, card):
        return False
    return link.knows(card.commit) or card.writer.is_at_work_in(repo)


def is_held_by_other_clone(repo: Repository, card: Card) -> bool:
    return card.is_held and card.writer.place != place_of(repo.common_dir)


def insist_on_ours(link_file: LinkFile, link: Link, card: Card) -> None:
    """`link` was read before the card. It is read again, since a driver may have published and ended in between."""
    if is_ours(link_file.repo, link, card) or is_ours(link_file.repo, link_file.read() or link, card):
        return
    note_move(link_file, card)
    raise MovedError(link_file.name, card)


def note_move(link_file: LinkFile, card: Card) -> None:
    """Let `status`, which doesn't ask the remote, know of it. Whoever else has the link finds out by itself."""
    if card.writer.place == place_of(link_file.repo.common_dir):
        return
    with suppress(LoopctlError, OSError), link_file.lock(wait=0):
        link = link_file.read()
        if link and not link.knows(card.commit) and link.moved_to != card.writer.machine:
            link_file.write(link._replace(moved_to=card.writer.machine))
