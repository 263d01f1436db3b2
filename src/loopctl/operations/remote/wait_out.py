"""Find out whether a holder is gone without comparing clocks: its ref stays the same for a whole term."""

import time
from contextlib import suppress

from loopctl.driver.event_listener import Listener
from loopctl.driver.events import WaitingOutLease
from loopctl.errors import BusyError
from loopctl.git.transport import RemoteError
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.catalog import find_card
from loopctl.repository import Repository
from loopctl.system.machine import uptime
from loopctl.system.printable import argument


def wait_out(
    repo: Repository, remote: Remote, remote_id: str, name: str, seen: Card | None, listener: Listener
) -> Card | None:
    """Return `seen` once its term is over, or whatever released card has replaced it. Raise if its holder lives.

    A missing ref is waited out too, since its holder would write it again.
    """
    term = seen.term if seen else remote.term
    deadline = uptime() + term
    listener.show(WaitingOutLease(name, term))
    while (left := deadline - uptime()) > 0:
        time.sleep(min(left, remote.look_seconds))
        # A look that fails costs nothing: the swap that follows succeeds only if the ref never changed.
        with suppress(RemoteError):
            card = find_card(repo, remote, remote_id)
            if card and (seen is None or card.commit != seen.commit):
                return _unless_held(card)
    return seen


def _unless_held(card: Card) -> Card:
    if card.is_held:
        raise BusyError(
            f"{card.writer.machine} is still at work on {card.name}",
            f"Run `loopctl handoff {argument(card.name)}` there.",
        )
    return card
