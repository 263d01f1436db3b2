"""Find out whether the remote has a later state of a loop than this clone, and whether that may be taken up."""

from dataclasses import dataclass

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.driver.lease import already_driven
from loopctl.driver.liveness import Drivers, live_loopctl
from loopctl.driver.options import Options
from loopctl.driver.remote_lease import lease_error
from loopctl.errors import LoopctlError, NotResumableError
from loopctl.git.transport import RemoteError
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.loops.model import Loop
from loopctl.loops.record.transitions import Record
from loopctl.operations.remote.accept_commands import Command, commands_to_accept
from loopctl.operations.remote.choose import Wanted, only_came_with_clone
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.catalog import find_card
from loopctl.remote.incoming.arriving_loop import ArrivingLoop, read_arriving_loop
from loopctl.remote.incoming.contents import fetch_contents
from loopctl.remote.incoming.destination import Destination
from loopctl.remote.incoming.last_sent import in_common_with
from loopctl.remote.link import Link, link_file_of_loop, linked_keys, remote_link_of
from loopctl.remote.ownership import MovedError, is_held_by_other_clone, is_older, is_ours, note_move
from loopctl.repository import Repository
from loopctl.system.printable import argument


@dataclass(frozen=True)
class Arrival:
    """A loop that has been fetched and checked, and of which nothing is written yet."""

    arriving: ArrivingLoop
    entry: LoopEntry | None
    known: Record
    """This clone's record of it, which is empty if it was never here."""
    link: Link | None
    common: Link | None
    """The link, as far as the arriving copy comes from it."""
    commands: list[Command]
    must_wait: bool

    @property
    def card(self) -> Card:
        return self.arriving.contents.card

    @property
    def destination(self) -> Destination:
        loop = self.arriving.loop
        was_cut_off = self.link is not None and self.link.is_arriving
        return Destination(
            WorktreeStore(loop.repo, loop.worktree),
            self.arriving.branch,
            self.common,
            is_users_own=loop.worktree == loop.repo.root and not was_cut_off,
            first_commit=self.arriving.record.grants.first_commit,
        )


@dataclass(frozen=True)
class Vanished:
    """A loop of this clone's whose ref is gone, and that `--take-over` is to publish again."""

    entry: LoopEntry
    link: Link


TakeUpPlan = Arrival | Vanished | LoopEntry
"""It is the entry itself where this clone has the loop's latest state."""


def plan_take_up(repo: Repository, config: Config, remote: Remote, wanted: Wanted, options: Options) -> TakeUpPlan:
    """Raise if the loop may not be taken. This changes no file of the user's, and nothing on the remote."""
    entry, card = wanted
    link = _link_for(repo, wanted)
    if entry is None:
        assert card
        return fetch_arrival(repo, config, remote, options, card, entry=None, link=link)
    if link is None or live_loopctl(entry.record):
        return entry
    card = card or _ask_about(repo, remote, entry, link)
    if card is None:
        return _plan_without_ref(remote, entry, link, options)
    if is_ours(repo, link, card):
        return entry
    return fetch_arrival(repo, config, remote, options, card, entry=entry, link=link)


def fetch_arrival(
    repo: Repository,
    config: Config,
    remote: Remote,
    options: Options,
    card: Card,
    *,
    entry: LoopEntry | None,
    link: Link | None,
) -> Arrival:
    """`entry` and `link` are what this clone has of the loop already."""
    if card.problem:
        raise card.problem
    if link and is_older(card, link):
        raise MovedError(card.name, card, link)
    must_wait = _is_held_against_us(repo, card, link) and card.commit != options.free_at
    # A plain `resume --all` goes on with this clone's loops, and takes none from another machine.
    keeps_to_this_clone = options.unattended and not options.free_at
    if keeps_to_this_clone or (must_wait and not options.take_over):
        raise _moved_error(repo, entry, card)
    if options.unattended and not card.summary.is_for_any_machine:
        raise NotResumableError(f"Loop {card.name} is no longer queued", "See `loopctl status --remote`.")

    known = entry.record if entry and entry.is_identified else None
    arriving = read_arriving_loop(repo, fetch_contents(repo, config, remote, card), known)
    _refuse_other_loop_in_its_place(repo, arriving.loop, is_linked=link is not None, force=options.force)
    known = known or Record(arriving.loop.key)
    commands = commands_to_accept(config, arriving, options, known.grants)
    common = in_common_with(repo, link, card) if link else None
    return Arrival(arriving, entry, known, link, common, commands, must_wait)


def _link_for(repo: Repository, wanted: Wanted) -> Link | None:
    if wanted.entry:
        link = remote_link_of(repo, wanted.entry)
        return link if link and (link.commit or link.pending) else None
    assert wanted.card
    key = linked_keys(repo).get(wanted.card.id)
    return link_file_of_loop(repo, key, wanted.card.name).read() if key else None


def _ask_about(repo: Repository, remote: Remote, entry: LoopEntry, link: Link) -> Card | None:
    try:
        return find_card(repo, remote, link.id)
    except RemoteError as error:
        if link.commit:
            raise lease_error(entry.id, error.message) from None
        return None


def _plan_without_ref(remote: Remote, entry: LoopEntry, link: Link, options: Options) -> Vanished | LoopEntry:
    if not link.was_published_to(remote) and not link.is_arriving:
        return entry
    if not options.take_over:
        raise MovedError(entry.id, None)
    return Vanished(entry, link)


def _is_held_against_us(repo: Repository, card: Card, link: Link | None) -> bool:
    """A take-up that was cut off leaves a claim of this clone's own, which nobody needs to wait out."""
    is_our_own_claim = link is not None and link.knows(card.commit) and not is_held_by_other_clone(repo, card)
    return card.is_held and not is_our_own_claim


def _moved_error(repo: Repository, entry: LoopEntry | None, card: Card) -> MovedError:
    if entry is None:
        return MovedError(card.name, card)
    note_move(link_file_of_loop(repo, entry.record.key, entry.id), card)
    return MovedError(entry.id, card)


def _refuse_other_loop_in_its_place(repo: Repository, loop: Loop, *, is_linked: bool, force: bool) -> None:
    for other in find_loops(repo):
        has_its_key = other.record.key == loop.key
        if has_its_key and is_linked:
            if not force and (driver := Drivers(repo).of_loop(other)):
                raise already_driven(other.id, str(driver), forceable=True)
            continue
        if has_its_key and only_came_with_clone(repo, other):
            continue
        has_its_file = other.record.seen.state_file == repo.relative(loop.path)
        has_its_worktree = other.worktree == loop.worktree and not other.finished
        if has_its_key or has_its_file or has_its_worktree:
            raise LoopctlError(
                f"The remote's {loop.id} can't be taken up, since this clone's own {other.id} is in its place",
                f"Finish that and run `loopctl clean {argument(other.id)}`, or use another clone.",
            )
