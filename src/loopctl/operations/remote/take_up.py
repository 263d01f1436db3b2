"""Before a `resume`, bring a loop here from the remote, if that has it or has a later state of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from loopctl.checkpoints import history
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.driver.event_listener import Listener
from loopctl.driver.events import CopyIsBehind, RepairProgressed, WorktreeRepaired
from loopctl.driver.lease import Lease, already_driven, loop_lock
from loopctl.driver.liveness import Drivers, live_loopctl
from loopctl.driver.options import Options
from loopctl.driver.release import end_started_processes
from loopctl.driver.remote_lease import holding_link, lease_error
from loopctl.errors import BusyError, LoopctlError, NotResumableError
from loopctl.git.transport import RemoteError
from loopctl.loops.discovery import LoopEntry, find_loop, find_loops
from loopctl.loops.locked_editing import editing_record
from loopctl.loops.model import Stop
from loopctl.loops.record.store import load_record
from loopctl.loops.record.transitions import Record
from loopctl.operations.remote.accept_commands import Command, accept_commands, commands_to_accept, grants_on_arrival
from loopctl.operations.remote.adopt_loop import adopt_loop
from loopctl.operations.remote.choose import Wanted, only_came_with_clone
from loopctl.operations.remote.wait_out import wait_out
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.catalog import find_card
from loopctl.remote.incoming.arriving_loop import ArrivingLoop, read_arriving_loop
from loopctl.remote.incoming.contents import fetch_contents
from loopctl.remote.incoming.destination import Destination, check_destination
from loopctl.remote.incoming.place_work import place_work
from loopctl.remote.link import Link, LinkFile, link_file_of_loop, linked_keys, remote_link_of
from loopctl.remote.ownership import MovedError, is_held_by_other_clone, is_ours, note_move
from loopctl.remote.portable_record import HANDED_OFF
from loopctl.remote.slot import Slot
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.process_identity import identify
from loopctl.system.signals import signals_raise


@dataclass(frozen=True)
class Arrival:
    """A loop that has been fetched and checked, and of which nothing is written yet."""

    arriving: ArrivingLoop
    known: Record
    """This clone's record of it, which is empty if it was never here."""
    link: Link | None
    commands: list[Command]
    must_wait: bool

    @property
    def card(self) -> Card:
        return self.arriving.contents.card


@dataclass(frozen=True)
class Vanished:
    """A loop of this clone's whose ref is gone, and that `--take-over` is to publish again."""

    entry: LoopEntry
    link: Link


class TakeUp:
    def __init__(self, repo: Repository, config: Config, remote: Remote, options: Options, listener: Listener) -> None:
        self._repo = repo
        self._config = config
        self._remote = remote
        self._options = options
        self._listener = listener

    def plan(self, wanted: Wanted) -> Arrival | Vanished | LoopEntry:
        """Return the entry itself if this clone has the loop's latest state. Raise if it may not be taken."""
        entry, card = wanted
        link = self._link_for(wanted)
        if entry is None:
            assert card
            return self._fetch(card, None, link)
        if link is None or live_loopctl(entry.record):
            return entry
        card = card or self._ask_about(entry, link)
        if card:
            return entry if is_ours(self._repo, link, card) else self._fetch(card, entry, link)
        if not link.was_published_to(self._remote) and not link.is_arriving:
            return entry
        if not self._options.take_over:
            raise MovedError(entry.id, None)
        return Vanished(entry, link)

    @contextmanager
    def carry_out(self, planned: Arrival | Vanished | LoopEntry) -> Iterator[LoopEntry]:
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

    def _link_for(self, wanted: Wanted) -> Link | None:
        if wanted.entry:
            link = remote_link_of(self._repo, wanted.entry)
            return link if link and (link.commit or link.pending) else None
        assert wanted.card
        key = linked_keys(self._repo).get(wanted.card.id)
        return link_file_of_loop(self._repo, key, wanted.card.name).read() if key else None

    def _ask_about(self, entry: LoopEntry, link: Link) -> Card | None:
        try:
            return find_card(self._repo, self._remote, link.id)
        except RemoteError as error:
            if link.commit:
                raise lease_error(entry.id, error.message) from None
            return None

    def _wait_for_its_holder(self, vanished: Vanished) -> Arrival | LoopEntry:
        entry, link = vanished.entry, vanished.link
        if card := wait_out(self._repo, self._remote, link.id, entry.id, None, self._listener):
            return self._fetch(card, entry, link)
        link_file = link_file_of_loop(self._repo, entry.record.key, entry.id)
        with loop_lock(self._repo, entry), holding_link(link_file):
            link_file.write(link._replace(commit="", is_arriving=False, moved_to=""))
        return entry

    def _fetch(self, card: Card, entry: LoopEntry | None, link: Link | None) -> Arrival:
        options = self._options
        if card.problem:
            raise card.problem
        is_our_own_claim = link is not None and link.knows(card.commit) and not is_held_by_other_clone(self._repo, card)
        must_wait = card.is_held and not is_our_own_claim and card.commit != options.free_at
        if (must_wait and not options.take_over) or (options.unattended and not options.free_at):
            if entry:
                note_move(link_file_of_loop(self._repo, entry.record.key, entry.id), card)
            raise MovedError(entry.id if entry else card.name, card)
        if options.unattended and (not card.summary.is_queued or card.summary.is_behind):
            raise NotResumableError(f"Loop {card.name} is no longer queued", "See `loopctl status --remote`.")

        known = entry.record if entry and entry.is_identified else None
        contents = fetch_contents(self._repo, self._config, self._remote, card)
        arriving = read_arriving_loop(self._repo, contents, known)
        self._refuse_other_loop_in_its_place(arriving, is_linked=link is not None)
        known = known or Record(arriving.loop.key)
        commands = commands_to_accept(self._config, arriving, options, known.grants)
        return Arrival(arriving, known, link, commands, must_wait)

    def _refuse_other_loop_in_its_place(self, arriving: ArrivingLoop, *, is_linked: bool) -> None:
        loop = arriving.loop
        drivers = Drivers(self._repo)
        for other in find_loops(self._repo):
            if other.record.key == loop.key and (is_linked or only_came_with_clone(self._repo, other)):
                if not self._options.force and (driver := drivers.of_loop(other)) and is_linked:
                    raise already_driven(other.id, str(driver), forceable=True)
                continue
            has_its_file = other.record.seen.state_file == self._repo.relative(loop.path)
            has_its_worktree = other.worktree == loop.worktree and not other.finished
            if other.record.key == loop.key or has_its_file or has_its_worktree:
                raise LoopctlError(
                    f"The remote's {loop.id} can't be taken up, since this clone's own {other.id} is in its place",
                    f"Finish that and run `loopctl clean {argument(other.id)}`, or use another clone.",
                )

    def _accepted_and_free(self, arrival: Arrival) -> Arrival:
        """Whatever may be refused comes before the wait, which takes minutes."""
        card = arrival.card
        accept_commands(arrival.arriving, arrival.commands, self._options, self._listener)
        if not arrival.must_wait:
            return arrival
        check_destination(self._config, self._destination(arrival), arrival.arriving.contents)
        later = wait_out(self._repo, self._remote, card.id, card.name, card, self._listener)
        if later is None or later.commit == card.commit:
            return arrival
        entry = find_loop(self._repo, arrival.known.key) if arrival.link else None
        return self._accepted_and_free(self._fetch(later, entry, arrival.link))

    def _destination(self, arrival: Arrival) -> Destination:
        loop, link = arrival.arriving.loop, arrival.link
        was_cut_off = link is not None and link.is_arriving
        return Destination(
            WorktreeStore(self._repo, loop.worktree),
            arrival.arriving.branch,
            link,
            is_users_own=loop.worktree == self._repo.root and not was_cut_off,
            first_commit=arrival.arriving.record.grants.first_commit,
        )

    def _bring_here(self, arrival: Arrival, link_file: LinkFile) -> None:
        arriving, card = arrival.arriving, arrival.card
        if arrival.link and link_file.read() != arrival.link:
            raise BusyError(f"Another loopctl has just taken up {card.name}", "See `loopctl status`.")
        destination = self._destination(arrival)
        check_destination(self._config, destination, arriving.contents)
        slot = self._claim(arrival, link_file)

        end_started_processes(arrival.known)
        receipt = place_work(
            self._config, destination, arriving.contents, lambda text: self._listener.show(RepairProgressed(text))
        )
        accepted = grants_on_arrival(self._config, arriving, self._options)
        adopt_loop(self._repo, arriving, accepted, arrival.known, arrival.link or Link(card.id))
        newest = history.newest(destination.store)
        saved_digest = newest.digest if newest else ""
        head = arriving.contents.checkpoint.head
        slot.note(slot.link._replace(is_arriving=False, saved_digest=saved_digest, saved_head=head))
        slot.note_up_to_date()
        self._listener.show(WorktreeRepaired(receipt))
        if card.summary.is_behind:
            self._listener.show(CopyIsBehind(card.writer.machine))

    def _claim(self, arrival: Arrival, link_file: LinkFile) -> Slot:
        """The lease comes first, so that of many clones only the one that wins it gets a worktree."""
        card = arrival.card
        link = (arrival.link or Link(card.id))._replace(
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
