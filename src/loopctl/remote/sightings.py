"""Tell a lease that has lapsed from a live one without comparing clocks: its ref stays the same for a whole term."""

from loopctl.remote.card import Card
from loopctl.system.machine import uptime


class Sightings:
    def __init__(self) -> None:
        self._first_seen: dict[str, float] = {}
        """The uptime at which each commit was first seen."""

    def judge(self, cards: list[Card], asked_at: float) -> list[Card]:
        """Return the cards, with each whose term is over as released. `asked_at` is from before they were fetched."""
        now = uptime()
        self._first_seen = {card.commit: self._first_seen.get(card.commit, now) for card in cards}
        return [card._replace(term=0.0) if self._has_lapsed(card, asked_at) else card for card in cards]

    def _has_lapsed(self, card: Card, asked_at: float) -> bool:
        return asked_at - self._first_seen[card.commit] >= card.term
