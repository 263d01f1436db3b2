"""Keep the lease of a loop that the user's own conversation drives. This runs in a process of its own."""

import time
from contextlib import suppress

from loopctl.config import Config
from loopctl.driver.ending import Ending
from loopctl.driver.event_listener import Listener
from loopctl.driver.keeper_process import is_in_users_conversation
from loopctl.driver.release import release
from loopctl.driver.remote_lease import let_go, open_slot
from loopctl.driver.run import Run
from loopctl.loops.discovery import find_loop
from loopctl.loops.model import Stop
from loopctl.loops.record.store import load_record
from loopctl.remote.address import Remote
from loopctl.remote.keeper import Keeper
from loopctl.remote.link import link_file_of_loop
from loopctl.repository import Repository
from loopctl.system.signals import SignalError, signals_raise

_POLL_SECONDS = 0.3
_LOCK_SECONDS = 5.0


def keep_lease_for_conversation(repo: Repository, config: Config, remote: Remote, key: str) -> None:
    """A signal means that another loopctl of this clone wants the link, and it is left the lease as it stands."""
    entry = find_loop(repo, key)
    if entry is None:
        return
    link_file = link_file_of_loop(repo, key, entry.id)
    with suppress(SignalError), signals_raise(), link_file.lock(_LOCK_SECONDS):
        link = link_file.read()
        offline = link is not None and link.is_offline
        keeper = Keeper(open_slot(remote, link_file, entry, offline=offline, for_conversation=True), config, key)
        keeper.start()
        try:
            while keeper.is_at_work and is_in_users_conversation(repo, key):
                time.sleep(_POLL_SECONDS)
        finally:
            keeper.stop()
        if keeper.moved and is_in_users_conversation(repo, key):
            ending = Ending(Stop.PAUSED, keeper.moved.reason)
            release(Run(repo, config, load_record(repo, key), Listener()), ending)
        let_go(config, keeper, key, Listener())
