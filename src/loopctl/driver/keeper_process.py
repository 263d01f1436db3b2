"""Start the process that keeps the lease for the user's own conversation, and get the link back from it."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from loopctl.errors import BusyError, LoopctlError
from loopctl.loops.record.holder import UsersConversation
from loopctl.loops.record.store import load_record
from loopctl.remote.link import LinkFile
from loopctl.repository import Repository
from loopctl.system.process_identity import is_alive, pid_of

_HAND_OVER_SECONDS = 45.0
"""Longer than a last push may stay silent."""
_LOCK_SECONDS = 0.2


def is_in_users_conversation(repo: Repository, key: str) -> bool:
    try:
        holder = load_record(repo, key).holder
    except LoopctlError:
        return False
    return isinstance(holder, UsersConversation) and (not holder.process or is_alive(holder.process))


def start_keeper_process(repo: Repository, key: str) -> None:
    """No loopctl stays beside the user's own conversation, and its hooks must not wait for a remote."""
    nothing = subprocess.DEVNULL
    argv = (sys.executable, "-P", "-m", "loopctl", "remote", f"--keep-lease={key}")
    subprocess.Popen(argv, cwd=repo.root, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True)


@contextmanager
def holding_link(link_file: LinkFile) -> Iterator[None]:
    """Only the process that keeps the lease for a conversation has the link without the loop's lock. It gives way."""
    deadline = time.monotonic() + _HAND_OVER_SECONDS
    with ExitStack() as held:
        while True:
            try:
                held.enter_context(link_file.lock(wait=_LOCK_SECONDS))
                break
            except BusyError:
                if time.monotonic() > deadline:
                    raise
                # One that has only just started has the lock before the link names it, so once is not enough.
                _end_keeper_process(link_file)
        yield


def _end_keeper_process(link_file: LinkFile) -> None:
    link = link_file.read()
    if link and link.is_kept_for_conversation and is_alive(link.keeper):
        with suppress(ProcessLookupError):
            os.kill(pid_of(link.keeper), signal.SIGTERM)
