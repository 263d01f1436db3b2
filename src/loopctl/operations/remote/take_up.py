"""Before a `resume`, bring a loop here from the remote, as take_up_plan.py has planned."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loopctl.checkpoints import history
from loopctl.config import Config
from loopctl.driver.event_listener import Listener
from loopctl.driver.events import CopyIsBehind, RepairProgressed, UnsentStateReplaced, WorktreeRepaired
from loopctl.driver.keeper_process import holding_link
from loopctl.driver.lease import Lease, loop_lock
from loopctl.driver.options import Options
from loopctl.driver.release import end_started_processes
from loopctl.errors import BusyError, LoopctlError
from loopctl.loops.discovery import LoopEntry, find_loop
from loopctl.loops.live_plan.copies import own_plan_folder
from loopctl.loops.live_plan.present_plan import plan_path
from loopctl.loops.locked_editing import editing_record
from loopctl.loops.model import Stop
from loopctl.loops.record.store import load_record
from loopctl.loops.record.transitions import Record
from loopctl.operations.remote.accept_commands import accept_commands, grants_on_arrival
from loopctl.operations.remote.adopt_loop import adopt_loop
from loopctl.operations.remote.take_up_plan import Arrival, TakeUpPlan, Vanished, fetch_arrival
from loopctl.operations.remote.wait_out import wait_out
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.incoming.destination import check_destination
from loopctl.remote.incoming.last_sent import keep_unsent_state
from loopctl.remote.incoming.place_work import place_work
from loopctl.remote.link import Link, LinkFile, link_file_of_loop
from loopctl.remote.reasons import HANDED_OFF
from loopctl.remote.slot import Slot
from loopctl.repository import Repository
from loopctl.system.process_identity import identify
from loopctl.system.signals import signals_raise


class TakeUp:
    def __init__(self, repo: Repository, config: Config, remote: Remote, options: Options, listener: Listener) -> None:
        self._repo = repo
        self._config = config
        self._remote = remote
        self._options = options
        self._listener = listener

    @contextmanager
    def carry_out(self, planned: TakeUpPlan) -> Iterator[LoopEntry]:
        """Give the loop as it then stands here. If the block leaves its lease unused, that is released."""
        if isinstance(planned, Vanished):
            planned = self._wait_for_its_holder(planned)
        if isinstance(planned, LoopEntry):
            yield self._queued_if_handed_off(planned)
            return
        arrival = self._accepted_and_free(planned)
        loop = arrival.arriving.loop
        link_file = link_file_of_loop(self._repo, loop.key, loop.id)
        future_entry = LoopEntry(loop.id, Record(loop.key), loop.worktree)
        try:
            with signals_raise(), Lease(self._repo, future_entry), holding_link(link_file):
                self._bring_here(arrival, link_file)
            entry = find_loop(self._repo, loop.key)
            assert entry
            yield entry
        finally:
            with suppress(LoopctlError, OSError), loop_lock(self._repo, future_entry), link_file.lock(wait=0):
                self._release_if_unused(link_file, loop.key)

    def _wait_for_its_holder(self, vanished: Vanished) -> Arrival | LoopEntry:
        entry, link = vanished.entry, vanished.link
        if card := wait_out(self._repo, self._remote, link.id, entry.id, None, self._listener):
            return self._fetch(card, entry, link)
        link_file = link_file_of_loop(self._repo, entry.record.key, entry.id)
        with loop_lock(self._repo, entry), holding_link(link_file):
            link_file.write(link._replace(commit="", is_arriving=False, moved_to=""))
        return entry

    def _fetch(self, card: Card, entry: LoopEntry | None, link: Link | None) -> Arrival:
        return fetch_arrival(self._repo, self._config, self._remote, self._options, card, entry=entry, link=link)

    def _accepted_and_free(self, arrival: Arrival) -> Arrival:
        """Whatever may be refused comes before the wait, which takes minutes."""
        card = arrival.card
        accept_commands(arrival.arriving, arrival.commands, self._options, self._listener)
        if not arrival.must_wait:
            return arrival
        check_destination(self._config, arrival.destination, arrival.arriving.contents)
        later = wait_out(self._repo, self._remote, card.id, card.name, card, self._listener)
        if later is None or later.commit == card.commit:
            return arrival
        entry = find_loop(self._repo, arrival.known.key) if arrival.link else None
        return self._accepted_and_free(self._fetch(later, entry, arrival.link))

    def _bring_here(self, arrival: Arrival, link_file: LinkFile) -> None:
        arriving, card = arrival.arriving, arrival.card
        if arrival.link and link_file.read() != arrival.link:
            raise BusyError(f"Another loopctl has just taken up {card.name}", "See `loopctl status`.")
        destination = arrival.destination
        check_destination(self._config, destination, arriving.contents)
        unsent_state = self._keep_unsent_state(arrival)
        slot = self._claim(arrival, link_file)

        end_started_processes(arrival.known)
        receipt = place_work(
            self._config, destination, arriving.contents, lambda text: self._listener.show(RepairProgressed(text))
        )
        accepted = grants_on_arrival(self._config, arriving, self._options)
        adopt_loop(self._repo, arriving, accepted, arrival.known, arrival.common or Link(card.id))
        newest = history.newest(destination.store)
        saved_digest = newest.digest if newest else ""
        head = arriving.contents.checkpoint.head
        slot.note(slot.link._replace(is_arriving=False, saved_digest=saved_digest, saved_head=head))
        slot.note_up_to_date()
        receipt.notes += self._notes_on_plan(arriving.loop.key)
        self._listener.show(WorktreeRepaired(receipt))
        if unsent_state:
            self._listener.show(UnsentStateReplaced(self._repo.shown(unsent_state)))
        if card.summary.is_behind:
            self._listener.show(CopyIsBehind(card.writer.machine))

    def _notes_on_plan(self, key: str) -> list[str]:
        path = plan_path(self._repo, load_record(self._repo, key))
        if os.path.dirname(path) != own_plan_folder(self._repo, key):
            return []
        return [f"This checkout lacks the loop's plan as it is now, so the one to edit is {self._repo.shown(path)}"]

    def _keep_unsent_state(self, arrival: Arrival) -> str:
        here = arrival.entry.loop if arrival.entry else None
        if here is None or arrival.common is None or arrival.common.is_arriving:
            return ""
        return keep_unsent_state(here, arrival.arriving.loop, arrival.common)

    def _claim(self, arrival: Arrival, link_file: LinkFile) -> Slot:
        """The lease comes first, so that of many clones only the one that wins it gets a worktree."""
        card = arrival.card
        link = (arrival.common or Link(card.id))._replace(
            began=arrival.arriving.loop.began,
            after=card.summary.after,
            is_offline=False,
            is_kept_for_conversation=False,
        )
        slot = Slot(self._remote, link_file, link)
        slot.claim(card)
        return slot

    def _release_if_unused(self, link_file: LinkFile, key: str) -> None:
        link = link_file.read()
        if link is None or link.keeper != identify(os.getpid()) or not link.lease_ends:
            return
        if not link.is_arriving and load_record(self._repo, key).is_held:
            return
        Slot(self._remote, link_file, link).renew(holds=False)

    def _queued_if_handed_off(self, entry: LoopEntry) -> LoopEntry:
        """To `resume --all --remote`, the machine that handed a loop off is one like any other."""
        if not self._options.free_at or entry.record.progress.reason != HANDED_OFF:
            return entry
        with loop_lock(self._repo, entry), editing_record(self._repo, entry.record.key) as record:
            record.release(Stop.QUEUED, "")
        return find_loop(self._repo, entry.record.key) or entry
