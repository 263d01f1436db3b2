"""List the remote's loops. Only their cards are fetched, and into a scratch repository, so the user's gets nothing."""

import os
import tempfile
from collections.abc import Callable

from loopctl.checkpoints.save.blobs import hash_algorithm
from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.remote.address import Remote
from loopctl.remote.card import Card, read_cards
from loopctl.remote.link import is_remote_id
from loopctl.repository import Repository

_CARDS = "refs/cards/"


def list_cards(repo: Repository, remote: Remote) -> list[Card]:
    return _fetch_cards(repo, remote, "", gives_up=lambda: False)


def find_card(
    repo: Repository, remote: Remote, remote_id: str, gives_up: Callable[[], bool] = lambda: False
) -> Card | None:
    cards = _fetch_cards(repo, remote, remote_id, gives_up)
    return next((card for card in cards if card.id == remote_id), None)


def _fetch_cards(repo: Repository, remote: Remote, id_start: str, gives_up: Callable[[], bool]) -> list[Card]:
    # Inside the git dir, and with its config, git finds the same credentials as it does for the user's own fetches.
    with tempfile.TemporaryDirectory(prefix="loopctl-cards-", dir=repo.common_dir) as folder:
        scratch = Git(folder)
        scratch.run("init", "--quiet", "--bare", "--template=", f"--object-format={hash_algorithm(repo)}")
        users_config = ("-c", f"include.path={os.path.join(repo.common_dir, 'config')}")
        # With a pattern, a ref that is absent is no error.
        refspec = f"+{remote.prefix}{id_start}*:{_CARDS}{id_start}*"
        remote.transport(scratch, gives_up).fetch(refspec, "--depth=1", settings=users_config)
        commits = {ref.removeprefix(_CARDS): commit for ref, commit in list_refs(scratch, _CARDS).items()}
        return read_cards(scratch, {name: commit for name, commit in commits.items() if is_remote_id(name)})
