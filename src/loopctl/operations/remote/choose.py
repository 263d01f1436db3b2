"""Work out which loop a command means, where it may be one that only the remote has."""

from collections.abc import Callable
from typing import NamedTuple

from loopctl.errors import UsageError
from loopctl.git.transport import RemoteError
from loopctl.loops.discovery import LoopEntry, find_loop, find_loops
from loopctl.loops.selection import NoLoopError
from loopctl.operations.status import came_with_clone
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.catalog import list_cards
from loopctl.remote.link import link_file_of_loop, linked_keys, remote_link_of
from loopctl.remote.ownership import note_move
from loopctl.repository import Repository


class Wanted(NamedTuple):
    """One of the two is always there."""

    entry: LoopEntry | None
    card: Card | None = None
    """Without it, the remote has not been asked."""


def choose_loop_anywhere(
    repo: Repository, remote: Remote, name: str | None, choose_here: Callable[[], LoopEntry]
) -> Wanted:
    """A whole name goes before a prefix, and this clone's loop before the remote's."""
    here = [entry for entry in find_loops(repo) if not only_came_with_clone(repo, entry)]
    if any(_is_meant(entry, name) for entry in here):
        return Wanted(choose_here())
    try:
        loops = [card for card in list_cards(repo, remote) if card.summary.format or card.problem]
    except RemoteError as unreachable:
        return Wanted(_choose_here_or_raise(choose_here, unreachable))
    matching = _cards_meant(loops, name, here)
    if not matching:
        return Wanted(choose_here())
    card = only_one(matching)
    key = linked_keys(repo).get(card.id)
    return Wanted(find_loop(repo, key) if key else None, card)


def list_remote(repo: Repository, remote: Remote, name: str | None) -> list[Card]:
    cards = list_cards(repo, remote)
    keys = linked_keys(repo)
    for card in cards:
        if card.id in keys:
            note_move(link_file_of_loop(repo, keys[card.id], card.name), card)
    if name is None:
        return cards
    matching = named_exactly(cards, name) or [card for card in cards if card.name.startswith(name)]
    if not matching:
        raise not_on_remote(name)
    return matching


def not_on_remote(name: str) -> NoLoopError:
    return NoLoopError(f"The remote has nothing called {name}", "`loopctl status --remote` lists what it has.")


def named_exactly(cards: list[Card], name: str) -> list[Card]:
    return [card for card in cards if name in (card.id, card.name)]


def only_one(cards: list[Card]) -> Card:
    if len(cards) == 1:
        return cards[0]
    listing = "".join(f"\n  {card.id}  ({card.name}, from {card.writer.machine})" for card in cards)
    raise UsageError(f"Several on the remote match:{listing}", "Give one's full ID, as it stands here.")


def _cards_meant(cards: list[Card], name: str | None, here: list[LoopEntry]) -> list[Card]:
    if name is None:
        return [card for card in cards if not card.summary.is_finished and not card.problem]
    if exact := named_exactly(cards, name):
        return exact
    if not name or any(entry.id.startswith(name) for entry in here):
        return []
    return [card for card in cards if card.name.startswith(name)]


def _is_meant(entry: LoopEntry, name: str | None) -> bool:
    if name is None:
        return entry.loop is not None and not entry.finished
    return entry.id == name


def only_came_with_clone(repo: Repository, entry: LoopEntry) -> bool:
    """A state file that is committed is older than what the remote has of its loop."""
    has_run_here = entry.record.progress.stop or entry.record.is_held or remote_link_of(repo, entry)
    return entry.loop is not None and not has_run_here and came_with_clone(repo, entry)


def _choose_here_or_raise(choose_here: Callable[[], LoopEntry], unreachable: RemoteError) -> LoopEntry:
    try:
        return choose_here()
    except NoLoopError:
        raise unreachable from None
