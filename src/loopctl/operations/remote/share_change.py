"""Keep the remote's copy true when a command changes a loop that no driver is publishing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loopctl.config import Config
from loopctl.driver.event_listener import Listener
from loopctl.driver.events import NotPublished
from loopctl.driver.keeper_process import holding_link, is_in_users_conversation
from loopctl.driver.lease import loop_lock
from loopctl.driver.liveness import live_loopctl
from loopctl.driver.remote_lease import let_go, open_slot
from loopctl.errors import BusyError
from loopctl.git.transport import RemoteError
from loopctl.loops.discovery import LoopEntry
from loopctl.remote.address import Remote, find_remote
from loopctl.remote.catalog import find_card
from loopctl.remote.keeper import Keeper
from loopctl.remote.link import Link, is_of_earlier_loop, link_file_of_loop
from loopctl.remote.ownership import MovedError, insist_on_ours
from loopctl.repository import Repository


@contextmanager
def sharing_change(
    repo: Repository, config: Config, entry: LoopEntry, listener: Listener, *, survives_return: bool
) -> Iterator[None]:
    """Raise before the block if the loop is another machine's by now, where the change would not reach it.

    A remote that can't be reached stops only a change that the return of a loop which has left would undo.
    """
    remote = find_remote(repo, config)
    link = _own_link(repo, entry) if remote else None
    if remote is None or link is None or not link.commit:
        yield
        return
    has_keeper = live_loopctl(entry.record) is not None or is_in_users_conversation(repo, entry.record.key)
    try:
        is_there = has_keeper or _is_ours_there(repo, remote, entry, link)
    except RemoteError as error:
        has_left = bool(link.moved_to) or link.was_handed_off
        if has_left and not survives_return:
            problem = f"{entry.id} has left this machine, and the remote can't say where it is: {error.message}"
            raise RemoteError(problem, error.hint) from None
        listener.show(NotPublished(error.message))
        _note_problem(repo, entry, error.message)
        is_there = False
    yield
    if is_there:
        _publish(repo, config, remote, entry, listener)


def _own_link(repo: Repository, entry: LoopEntry) -> Link | None:
    """That of an ended loop with the same name is removed, since the change may renew the record that shows it up."""
    if not entry.record.key:
        return None
    link_file = link_file_of_loop(repo, entry.record.key, entry.id)
    link = link_file.read()
    if link and is_of_earlier_loop(link, entry):
        with holding_link(link_file):
            link_file.remove()
        return None
    return link


def _is_ours_there(repo: Repository, remote: Remote, entry: LoopEntry, link: Link) -> bool:
    card = find_card(repo, remote, link.id)
    if card:
        insist_on_ours(link_file_of_loop(repo, entry.record.key, entry.id), link, card)
    return card is not None


def _note_problem(repo: Repository, entry: LoopEntry, problem: str) -> None:
    """Have `status` show that the remote lacks the change. Whoever else has the link notes its own outcome."""
    link_file = link_file_of_loop(repo, entry.record.key, entry.id)
    with suppress(BusyError), link_file.lock(wait=0):
        if link := link_file.read():
            link_file.write(link._replace(problem=problem))


def _publish(repo: Repository, config: Config, remote: Remote, entry: LoopEntry, listener: Listener) -> None:
    key = entry.record.key
    link_file = link_file_of_loop(repo, key, entry.id)
    if is_in_users_conversation(repo, key):
        link_file.ask_to_publish()
        return
    try:
        with loop_lock(repo, entry), holding_link(link_file):
            let_go(config, Keeper(open_slot(remote, link_file, entry, offline=False), config, key), key, listener)
    except MovedError:
        raise
    except BusyError:
        link_file.ask_to_publish()  # A driver has the loop.
