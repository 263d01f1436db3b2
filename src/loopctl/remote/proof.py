"""Prove that a remote can hold loops, with a ref that holds nothing, and find out who can read it."""

import os
import stat
from enum import StrEnum

from loopctl.git.fast_import import FastImport
from loopctl.git.plumbing import Git
from loopctl.git.transport import RemoteError, Transport, without_credentials
from loopctl.remote.address import Remote
from loopctl.repository import Repository

_BRANCHES_ONLY = "For a host that takes only branches: `loopctl config remote_prefix refs/heads/loopctl/`."


class Readers(StrEnum):
    """The values are printed in JSON."""

    ONLY_YOU = "only you"
    LOCAL_USERS = "local users"
    ANYONE = "anyone"
    THOSE_WITH_ACCESS = "those with access"


def prove(repo: Repository, remote: Remote) -> None:
    git = Git(repo.common_dir)
    transport = remote.transport(git)
    ref = f"{remote.prefix}probe_{os.urandom(6).hex()}"
    first, second, third = (_empty_commit(git) for _ in range(3))
    transport.commit_at(ref)  # A remote that can't be reached at all is reported in git's own words.
    try:
        transport.swap(ref, "", first)
    except RemoteError as error:
        is_refusal_of_ref = "rejected" in error.message and not remote.prefix.startswith("refs/heads/")
        hint = _BRANCHES_ONLY if is_refusal_of_ref else error.hint
        raise RemoteError(f"The remote takes no ref under {remote.prefix}: {error.message}", hint) from None
    try:
        _prove_swapping(transport, ref, first, second, third)
    finally:
        _delete(transport, ref)


def _empty_commit(git: Git) -> str:
    with FastImport(git) as stream:
        return stream.finish(stream.commit(f"loopctl probe {os.urandom(8).hex()}", []), {})


def _prove_swapping(transport: Transport, ref: str, first: str, second: str, third: str) -> None:
    """The commits are unrelated, as a loop's cards are."""
    if transport.commit_at(ref) != first:
        hint = "Give the URL that git both pushes to and fetches from; see `url.*.pushInsteadOf` in its config."
        raise RemoteError("The remote took a ref, and then did not have it", hint)
    try:
        transport.swap(ref, first, second)
    except RemoteError as error:
        raise RemoteError(f"The remote won't let a ref be replaced: {error.message}", "Use another.") from None
    try:
        transport.swap(ref, first, third)
    except RemoteError:
        if transport.commit_at(ref) == second:
            return
    raise RemoteError(
        "The remote moved a ref from another value than was expected, so it can't keep a lease", "Use another."
    )


def _delete(transport: Transport, ref: str) -> None:
    try:
        if present := transport.commit_at(ref):
            transport.swap(ref, present, "")
    except RemoteError as error:
        hint = f"Allow that, or use another. {ref} is left there, and holds nothing."
        raise RemoteError(f"The remote won't let a ref be deleted: {error.message}", hint) from None


def who_can_read(repo: Repository, remote: Remote) -> Readers:
    if os.path.isabs(remote.url):
        is_open = os.stat(remote.url).st_mode & (stat.S_IXGRP | stat.S_IXOTH)
        return Readers.LOCAL_USERS if is_open else Readers.ONLY_YOU
    if remote.url.startswith("git://") or (remote.url.startswith("http") and _answers_strangers(repo, remote)):
        return Readers.ANYONE
    return Readers.THOSE_WITH_ACCESS


def _answers_strangers(repo: Repository, remote: Remote) -> bool:
    anonymous = remote._replace(url=without_credentials(remote.url))
    forget_login = ("-c", "credential.helper=", "-c", f"http.{anonymous.url}.extraHeader=")
    try:
        anonymous.transport(Git(repo.common_dir)).commit_at("HEAD", settings=forget_login)
    except RemoteError:
        return False
    return True
