"""Take a loop's lease on the remote for the length of a command, and publish and release it at the end."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.driver import events
from loopctl.driver.event_listener import Listener
from loopctl.driver.keeper_process import holding_link, is_in_users_conversation, start_keeper_process
from loopctl.driver.lease import loop_lock
from loopctl.driver.liveness import Drivers, live_loopctl
from loopctl.driver.log import Log
from loopctl.driver.remote_watch import left_behind_events
from loopctl.errors import LoopctlError
from loopctl.git.transport import RemoteError
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.predecessor import awaited_record
from loopctl.loops.record.store import load_record
from loopctl.loops.record.transitions import Record
from loopctl.loops.save_state import save_worktree
from loopctl.remote.address import Remote, find_remote, has_remote
from loopctl.remote.card import Card
from loopctl.remote.catalog import find_card
from loopctl.remote.keeper import Keeper
from loopctl.remote.link import Link, LinkFile, link_file_of_loop, new_link, remote_link_of
from loopctl.remote.ownership import MovedError, insist_on_ours
from loopctl.remote.slot import Slot
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.process_identity import identify


@contextmanager
def keeping_lease(
    repo: Repository, config: Config, entry: LoopEntry, listener: Listener, *, offline: bool
) -> Iterator[Keeper | None]:
    """The caller holds the loop's own lock, and starts the keeper if it will be at work for long.

    Raises MovedError, at either end, if another machine has the loop.
    """
    remote = find_remote(repo, config)
    if remote is None or not entry.record.key:
        yield None
        return
    link_file = link_file_of_loop(repo, entry.record.key, entry.id)
    try:
        with holding_link(link_file):
            # A lease that another process took may be from before a restart, or have come with a copy of the clone.
            link = link_file.read()
            took_it_itself = link is not None and link.keeper == identify(os.getpid())
            keeper = Keeper(open_slot(remote, link_file, entry, offline=offline), config, entry.record.key)
            if keeper.needs_lease and not (took_it_itself and keeper.slot.has_lease):
                _claim(keeper)
            try:
                yield keeper
            finally:
                keeper.stop()
                let_go(config, keeper, entry.record.key, listener)
    finally:
        if is_in_users_conversation(repo, entry.record.key):
            start_keeper_process(repo, entry.record.key)


@contextmanager
def keeping_lease_if_published(
    repo: Repository, config: Config, entry: LoopEntry, listener: Listener, *, offline: bool
) -> Iterator[Keeper | None]:
    """For a command that lands a loop's work, and has no reason to publish a loop that never was."""
    if _published_link(repo, entry) is None:
        yield None
        return
    with keeping_lease(repo, config, entry, listener, offline=offline) as keeper:
        if keeper:
            keeper.start()
        yield keeper


@contextmanager
def leased_unless_driven(
    repo: Repository, config: Config, entry: LoopEntry, listener: Listener, *, offline: bool
) -> Iterator[None]:
    """For a command that may run beside the loop's driver, whose lease then serves."""
    with ExitStack() as held:
        if _published_link(repo, entry) and not live_loopctl(entry.record):
            held.enter_context(loop_lock(repo, entry))
            held.enter_context(keeping_lease_if_published(repo, config, entry, listener, offline=offline))
        yield


def refuse_if_moved(repo: Repository, config: Config, entry: LoopEntry) -> None:
    """Raise MovedError if this clone's copy of the loop is an old one, before a plan is made from it."""
    remote = find_remote(repo, config)
    link = _published_link(repo, entry)
    if remote is None or link is None:
        return
    try:
        card = find_card(repo, remote, link.id)
    except RemoteError as error:
        raise lease_error(entry.id, error.message) from None
    insist_on_not_moved(repo, remote, entry, link, card)


def insist_on_not_moved(repo: Repository, remote: Remote, entry: LoopEntry, link: Link, card: Card | None) -> None:
    """`card` is None if the remote lacks the ref."""
    if card:
        insist_on_ours(link_file_of_loop(repo, entry.record.key, entry.id), link, card)
    elif link.was_published_to(remote) and not Drivers(repo).of_loop(entry):
        raise MovedError(entry.id, None)  # A driver that has the lease would write a missing ref again.


def _published_link(repo: Repository, entry: LoopEntry) -> Link | None:
    link = remote_link_of(repo, entry) if has_remote(repo) else None
    return link if link and link.commit else None


def open_slot(
    remote: Remote, link_file: LinkFile, entry: LoopEntry, *, offline: bool, for_conversation: bool = False
) -> Slot:
    repo = link_file.repo
    link = remote_link_of(repo, entry) or new_link(entry.id, entry.loop.began if entry.loop else "")
    if link.is_arriving:
        problem = f"Loop {entry.id} was being taken up from the remote, and that was cut off"
        hint = (
            f"`loopctl resume {argument(entry.id)}`, without --offline, finishes it. "
            "If the remote is gone for good, `loopctl remote unset` lets you go on with what is here."
        )
        raise LoopctlError(problem, hint)
    slot = Slot(remote, link_file, link)
    slot.note(
        link._replace(
            after=link.after or _remote_id_of_predecessor(repo, entry.record),
            is_offline=offline,
            keeper=identify(os.getpid()),
            is_kept_for_conversation=for_conversation,
        )
    )
    return slot


def let_go(config: Config, keeper: Keeper, key: str, listener: Listener) -> None:
    """Save and publish a last time. If the loop has moved, pin what was done here instead, and raise MovedError."""
    repo = keeper.slot.link_file.repo
    saved = _save(repo, config, key)
    if not keeper.moved:
        _publish_unless_interrupted(keeper, holds=is_in_users_conversation(repo, key))
    if moved := keeper.moved:
        if pinned := _pin_unpublished(repo, saved, keeper.slot.link):
            moved.hint = f"What was done here since is pinned, as checkpoint {pinned}.\n{moved.hint}"
        raise moved
    news = left_behind_events(keeper.take_news_of_left_behind())
    if problem := keeper.last_attempt.problem:
        news.append(events.NotPublished(problem))
    for event in news:
        Log(repo, key).show(event)
        listener.show(event)


def _claim(keeper: Keeper) -> None:
    keeper.publish(holds=True, with_new_work=False)
    if keeper.moved:
        raise keeper.moved
    if keeper.is_out_of_touch:
        raise lease_error(keeper.slot.link_file.name, keeper.last_attempt.problem)


def lease_error(loop_id: str, cause: str) -> RemoteError:
    return RemoteError(
        f"Another machine may have {loop_id}, and the remote can't say: {cause}",
        "Mend that, or add --offline to go on all the same.",
    )


def _remote_id_of_predecessor(repo: Repository, follower: Record) -> str:
    """A predecessor that was never published gets its ID now, so that its follower's card can name it."""
    if not follower.grants.waits_for:
        return ""
    with suppress(LoopctlError):
        if earlier := awaited_record(repo, follower):
            link_file = link_file_of_loop(repo, earlier.key, earlier.id)
            if link := link_file.read():
                return link.id
            with link_file.lock(wait=0):
                link = link_file.read() or new_link(earlier.id, earlier.seen.began)
                link_file.write(link)
                return link.id
    return new_link(follower.grants.after_id).id  # No remote has that, so no other machine begins the follower.


def _save(repo: Repository, config: Config, key: str) -> str:
    """Return the checkpoint's commit. A failure leaves the last one to be published."""
    with suppress(LoopctlError, OSError):
        seen = load_record(repo, key).seen
        worktree, home = repo.absolute(seen.worktree), repo.absolute(seen.home)
        return save_worktree(repo, config, worktree, reason="publish", state_home=home).commit
    return ""


def _publish_unless_interrupted(keeper: Keeper, *, holds: bool) -> None:
    """The driver passes over signals by now, but a person must be able to cut a long upload short."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        keeper.publish(holds=holds)
    except KeyboardInterrupt:
        keeper.note_problem("the push was stopped with Ctrl-C")
    finally:
        signal.signal(signal.SIGINT, before)


def _pin_unpublished(repo: Repository, commit: str, link: Link) -> str:
    """Return the ID of the checkpoint, unless the remote had all of it."""
    if not commit:
        return ""
    saved = history.find_checkpoint(repo, commit)
    if saved.digest == link.saved_digest:
        return ""
    pins.pin(WorktreeStore(repo, history.worktree_of(repo, saved)), saved.ref, saved.commit)
    return saved.id
