"""`resume --all --remote`: take turns with other machines at the remote's queued and abandoned loops."""

import random
from collections.abc import Callable
from contextlib import suppress

from loopctl.driver.predecessor_elsewhere import fate_on_remote
from loopctl.driver.predecessor_text import why_it_waits
from loopctl.errors import BusyError, LoopctlError
from loopctl.git.transport import RemoteError
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.predecessor import Fate, Predecessor
from loopctl.loops.record.transitions import Record
from loopctl.operations.loop_queue import LoopQueue
from loopctl.operations.loop_worker import OnLine, Worker
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.catalog import list_cards
from loopctl.remote.link import remote_link_of
from loopctl.remote.sightings import Sightings
from loopctl.repository import Repository
from loopctl.system.machine import uptime

StartWorker = Callable[[LoopEntry, Card | None], Worker]


class SharedQueue(LoopQueue):
    """It stays for as long as any loop is held, since that one may be abandoned, or free another that waits for it."""

    def __init__(
        self,
        repo: Repository,
        remote: Remote,
        entries: list[LoopEntry],
        jobs: int,
        start_worker: StartWorker,
        on_line: OnLine,
    ) -> None:
        self._remote = remote
        self._cards: dict[str, Card] = {}
        self._sightings = Sightings()
        self._looked_at = 0.0
        self._answered_at = 0.0
        self._attempts: dict[str, tuple[str, Worker]] = {}
        """For each ID, the commit at which it was last tried."""
        self._ended_at_last_look = 0
        self._problem: RemoteError | None = None
        """Why the last look failed."""
        self._start_shared_worker = start_worker
        self._on_line = on_line
        self._repo = repo
        self._look()
        self._only_here = [entry for entry in entries if not self._is_shared(entry)]
        super().__init__(repo, self._only_here, jobs, lambda entry: start_worker(entry, None))

    def advance(self) -> bool:
        is_any_at_work = super().advance()
        ended = len(self.workers) - len(self._at_work())
        if ended != self._ended_at_last_look or uptime() - self._looked_at >= self._remote.look_seconds:
            self._ended_at_last_look = ended
            self._look_if_possible()
        for card in self._due():
            if self.has_free_slot():
                worker = self._start_shared_worker(LoopEntry(card.name, Record(""), card.id), card)
                self._attempts[card.id] = (card.commit, worker)
                self.workers.append(worker)
        has_news_to_come = len(self.workers) != self._ended_at_last_look
        if is_any_at_work or has_news_to_come:
            return True
        if self._problem is None:
            return any(card.is_held for card in self._cards.values())
        # A remote that is down for a moment must not leave the queue unfinished, nor pass for an empty one.
        if uptime() - self._answered_at > self._remote.term:
            raise self._problem
        return True

    def is_under_way(self) -> bool:
        return not self._at_work() or super().is_under_way()

    def foreseen(self) -> list[str]:
        """Name the loops that this machine or another would run if all went well, each after its predecessor."""
        ordered = [card for card in self._queued() if self._fate_ahead(card) in (Fate.DONE, Fate.RUNNING)]
        for earlier in ordered:
            ordered += [card for card in self._queued() if card.summary.after == earlier.id and card not in ordered]
        return [card.name for card in ordered if not card.is_held]

    def held_up(self) -> dict[str, str]:
        """Say of each queued loop that no machine may take why it waits."""
        reasons = {}
        for card in self._cards.values():
            if card.summary.is_queued and card.summary.is_behind and not card.is_held:
                reasons[card.name] = f"{card.writer.machine} has later work; `loopctl resume` takes it all the same"
        for card in self._queued():
            earlier = self._cards.get(card.summary.after)
            if earlier is None and card.summary.after:
                reasons[card.name] = "waits for a loop that the remote doesn't have"
            elif earlier and fate_on_remote(earlier) is not Fate.DONE:
                reasons[card.name] = why_it_waits(Predecessor(earlier.name, fate_on_remote(earlier)))
        return reasons

    def _is_shared(self, entry: LoopEntry) -> bool:
        """One that waits for a loop which only this clone has can begin nowhere else."""
        card = self._cards.get(self._remote_id_of(entry))
        return card is not None and card.summary.after in ("", *self._cards)

    def _remote_id_of(self, entry: LoopEntry) -> str:
        with suppress(LoopctlError):  # The loop's own process reports a damaged link, and the others go on.
            if link := remote_link_of(self._repo, entry):
                return link.id
        return ""

    def _look(self) -> None:
        self._looked_at = uptime()
        cards = [card for card in list_cards(self._repo, self._remote) if card.summary.format]
        self._cards = {card.id: card for card in self._sightings.judge(cards, self._looked_at)}
        self._answered_at = uptime()
        self._problem = None

    def _look_if_possible(self) -> None:
        try:
            self._look()
        except RemoteError as error:
            if self._problem is None or error.message != self._problem.message:
                self._on_line("remote", error.message)
            self._problem = error

    def _queued(self) -> list[Card]:
        return [card for card in self._cards.values() if card.summary.is_for_any_machine]

    def _due(self) -> list[Card]:
        """They come in a random order, so that machines which look at the same moment seldom want the same one."""
        if self._problem:
            return []
        due = [card for card in self._queued() if not card.is_held and self._fate_ahead(card) is Fate.DONE]
        untried = [card for card in due if self._may_try(card)]
        return random.sample(untried, len(untried))

    def _may_try(self, card: Card) -> bool:
        """Only losing the race earns another try, or a loop that can't run here would be started for ever."""
        if card.id not in self._attempts:
            # This clone's own queue has those, though they may have reached the remote since it began.
            return card.id not in map(self._remote_id_of, self._only_here)
        commit, worker = self._attempts[card.id]
        return worker.exit_code == BusyError.exit_code and commit != card.commit

    def _fate_ahead(self, card: Card) -> Fate:
        if not card.summary.after:
            return Fate.DONE
        earlier = self._cards.get(card.summary.after)
        return fate_on_remote(earlier) if earlier else Fate.ELSEWHERE
