"""The remote that the user named for this clone. It is no setting, so that no file can name one for all clones."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.plumbing import Git
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.versioned_json import FORMAT_VERSION, DamagedRecordError, read_record, to_json

if TYPE_CHECKING:
    from loopctl.git.transport import Transport

_MOST_PATIENCE_SECONDS = 30.0
_LEAST_PATIENCE_SECONDS = 5.0


class NoRemoteError(LoopctlError):
    kind = "no_remote"

    def __init__(self) -> None:
        super().__init__("This clone has no remote for its loops", "Name one: `loopctl remote set URL|PATH`.")


class Remote(NamedTuple):
    url: str
    prefix: str
    term: float
    """How long a lease that this clone takes lasts, in seconds."""

    @property
    def shown(self) -> str:
        from loopctl.git.transport import without_credentials  # `status` and hooks are spared this import.

        return without_credentials(self.url)

    @property
    def address(self) -> str:
        """What tells this remote from one that was named before."""
        return f"{self.shown.rstrip('/')} {self.prefix}"

    @property
    def look_seconds(self) -> float:
        """How long to leave between two looks, for whoever waits for another machine."""
        return self.term / 16

    def transport(self, git: Git, gives_up: Callable[[], bool] = lambda: False) -> "Transport":
        from loopctl.git.transport import Transport

        patience = min(max(self.term / 4, _LEAST_PATIENCE_SECONDS), _MOST_PATIENCE_SECONDS)
        return Transport(git, self.url, patience, gives_up)


def remote_at(url: str, config: Config) -> Remote:
    return Remote(url, config.remote_prefix, config.lease_seconds)


def find_remote(repo: Repository, config: Config) -> Remote | None:
    url = named_url(repo)
    return remote_at(url, config) if url else None


def require_remote(repo: Repository, config: Config) -> Remote:
    remote = find_remote(repo, config)
    if remote is None:
        raise NoRemoteError
    return remote


def has_remote(repo: Repository) -> bool:
    return os.path.exists(_file(repo))


def named_url(repo: Repository) -> str:
    """A damaged file is an error, since a loop would otherwise run without its lease."""
    if not has_remote(repo):
        return ""
    hint = "Name the remote again with `loopctl remote set URL|PATH`, or do without: `loopctl remote unset`."
    try:
        url = read_record(_file(repo)).get("url")
    except DamagedRecordError as error:
        raise DamagedRecordError(_file(repo), error.cause, hint) from None
    if not isinstance(url, str) or not url or "\0" in url:
        raise DamagedRecordError(_file(repo), "it names no remote", hint)
    return url


def is_of_named_remote(repo: Repository, address: str) -> bool:
    """Tell whether a `Remote.address` has the URL that is named now."""
    remote = Remote(named_url(repo), prefix=address.rpartition(" ")[2], term=0.0)
    return remote.address == address


def name_remote(repo: Repository, url: str) -> None:
    """Only the user may read the file, since a URL can hold a token."""
    write_atomic(_file(repo), to_json({"version": FORMAT_VERSION, "url": url}).encode() + b"\n", mode=0o600)


def unname_remote(repo: Repository) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_file(repo))


def _file(repo: Repository) -> str:
    return repo.data("remote.json")
