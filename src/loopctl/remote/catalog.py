"""List the remote's loops. Only their cards are fetched, and into a scratch repository, so the user's gets nothing."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress

from loopctl.checkpoints.save.blobs import hash_algorithm
from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.remote.address import Remote
from loopctl.remote.card import Card, read_cards
from loopctl.remote.link import is_remote_id
from loopctl.repository import Repository
from loopctl.system.folder_removal import remove_tree
from loopctl.system.machine import process_space
from loopctl.system.process_identity import identify

_CARDS = "refs/cards/"
_SCRATCH = "loopctl-cards-"
_LONGEST_LOOK_SECONDS = 3600


def list_cards(repo: Repository, remote: Remote) -> list[Card]:
    return _fetch_cards(repo, remote, "", gives_up=lambda: False)


def find_card(
    repo: Repository, remote: Remote, remote_id: str, gives_up: Callable[[], bool] = lambda: False
) -> Card | None:
    cards = _fetch_cards(repo, remote, remote_id, gives_up)
    return next((card for card in cards if card.id == remote_id), None)


def _fetch_cards(repo: Repository, remote: Remote, id_start: str, gives_up: Callable[[], bool]) -> list[Card]:
    _remove_abandoned_scratch(repo)
    prefix = f"{_SCRATCH}{process_space()}-{os.getpid()}-"
    # Inside the git dir, and with its config, git finds the same credentials as it does for the user's own fetches.
    with tempfile.TemporaryDirectory(prefix=prefix, dir=repo.common_dir) as folder:
        scratch = Git(folder)
        scratch.run("init", "--quiet", "--bare", "--template=", f"--object-format={hash_algorithm(repo)}")
        users_config = ("-c", f"include.path={os.path.join(repo.common_dir, 'config')}")
        transport = remote.transport(scratch, gives_up)
        transport.fetch_tips(remote.prefix + id_start, _CARDS + id_start, settings=users_config)
        commits = {ref.removeprefix(_CARDS): commit for ref, commit in list_refs(scratch, _CARDS).items()}
        return read_cards(scratch, {name: commit for name, commit in commits.items() if is_remote_id(name)})


def _remove_abandoned_scratch(repo: Repository) -> None:
    """A pid says nothing if it is from another container, or from before a restart, so there the age decides."""
    of_this_machine = f"{_SCRATCH}{process_space()}-"
    for name in os.listdir(repo.common_dir):
        if not name.startswith(_SCRATCH):
            continue
        folder = os.path.join(repo.common_dir, name)
        pid, _, _ = name.removeprefix(of_this_machine).partition("-")
        has_lost_its_process = pid.isdecimal() and not identify(int(pid))
        with suppress(OSError):
            if has_lost_its_process or time.time() - os.path.getmtime(folder) > _LONGEST_LOOK_SECONDS:
                remove_tree(folder)
