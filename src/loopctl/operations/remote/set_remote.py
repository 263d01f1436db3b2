"""`remote set`: work out what the user means, make it if it is a new path, and prove it before it is remembered."""

import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from loopctl.config import Config
from loopctl.errors import UsageError
from loopctl.git.program import try_git
from loopctl.git.transport import without_credentials
from loopctl.remote.address import Remote, name_remote, remote_at
from loopctl.remote.mirror import create_mirror
from loopctl.remote.proof import Readers, prove, who_can_read
from loopctl.repository import Repository, is_inside, real_path

_URL = re.compile(r"[^/]+:")
"""As for git, a colon before the first slash makes a URL."""
_FILE_URL = re.compile(r"file://[^/]*(/.*)")


@dataclass(frozen=True)
class NamedRemote:
    remote: Remote
    is_new: bool
    """Whether it is a path at which a repository is made."""
    is_linked: bool = False
    readers: Readers | None = None
    """Unknown in a dry run."""
    is_shallow_clone: bool = False


def set_remote(repo: Repository, config: Config, typed: str, directory: str, *, dry_run: bool) -> NamedRemote:
    remote = remote_at(_url_meant_by(repo, typed, directory), config)
    is_new = os.path.isabs(remote.url) and _is_free(remote.url)
    if dry_run:
        return NamedRemote(remote, is_new)
    is_linked = is_new and create_mirror(repo, config, remote.url)
    prove(repo, remote)
    readers = who_can_read(repo, remote)
    name_remote(repo, remote.url)
    is_shallow = not is_new and os.path.exists(os.path.join(repo.common_dir, "shallow"))
    return NamedRemote(remote, is_new, is_linked, readers, is_shallow)


def _url_meant_by(repo: Repository, typed: str, directory: str) -> str:
    text = typed.strip()
    if not text or text.startswith("-") or not text.isprintable():
        hint = "Give a git URL, or a path such as ~/backups/project.git."
        raise UsageError(f"`{without_credentials(typed)}` is no URL or path", hint)
    if text in (try_git(repo.root, "remote") or "").split("\n"):
        text = _only_url_of(repo, text)
        directory = repo.root
    if file_url := _FILE_URL.fullmatch(text):
        text = unquote(file_url[1])
    if _URL.match(text):
        return text
    path = real_path(os.path.join(directory, os.path.expanduser(text)))
    if any(is_inside(path, folder) for folder in (repo.common_dir, *repo.checkouts())):
        raise UsageError(
            f"{path} lies inside this project, and would be deleted with it",
            "Give a path outside, a URL, or the name of one of git's remotes.",
        )
    return path


def _only_url_of(repo: Repository, name: str) -> str:
    """With two URLs, two machines could each win the lease on one."""
    urls = (try_git(repo.root, "remote", "get-url", "--push", "--all", "--", name) or "").split("\n")
    if len(urls) != 1 or not urls[0]:
        raise UsageError(f"git's remote {name} doesn't push to exactly one URL", "Give the URL itself.")
    return urls[0]


def _is_free(path: str) -> bool:
    return not os.path.lexists(path) or (os.path.isdir(path) and not os.listdir(path))
