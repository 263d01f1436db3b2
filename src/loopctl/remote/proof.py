"""Prove that a remote can hold loops, with a ref that holds nothing, and find out who can read it."""

import os
import stat
from enum import StrEnum

from loopctl.git.fast_import import FastImport
from loopctl.git.plumbing import Git
from loopctl.git.transport import NoAnswerError, RemoteError, Transport, without_credentials
from loopctl.remote.address import Remote
from loopctl.remote.catalog import list_cards
from loopctl.repository import Repository

_BRANCHES = "refs/heads/"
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
    # This comes first in any case, so that a remote which can't be reached is reported in git's own words.
    has_branches = transport.has_refs(_BRANCHES)
    if remote.prefix.startswith(_BRANCHES) and not has_branches and not os.path.isabs(remote.url):
        raise RemoteError(
            "The remote has no branch, and a forge makes the first one its default, which can't be deleted",
            "Push the project's own branch there first.",
        )
    try:
        _create(transport, ref, first)
        _prove_swapping(transport, ref, first, second, third)
        list_cards(repo, remote)
    except BaseException as failure:
        _delete_after(failure, transport, ref)
        raise
    try:
        _delete(transport, ref)
    except RemoteError as error:
        hint = f"Allow that, or use another. {_left_there(ref)}"
        raise RemoteError(f"The remote won't let a ref be deleted: {error.message}", hint) from None


def _create(transport: Transport, ref: str, commit: str) -> None:
    try:
        transport.swap(ref, "", commit)
    except RemoteError as error:
        if "rejected" not in error.message:
            raise
        hint = error.hint if ref.startswith(_BRANCHES) else _BRANCHES_ONLY
        raise RemoteError(f"The remote takes no ref under {os.path.dirname(ref)}/: {error.message}", hint) from None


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
    except NoAnswerError:
        raise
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
    if present := transport.commit_at(ref):
        transport.swap(ref, present, "")


def _delete_after(failure: BaseException, transport: Transport, ref: str) -> None:
    """Even a push that failed may have landed. The first failure stays the one that is reported."""
    try:
        _delete(transport, ref)
    except RemoteError as error:
        if isinstance(failure, RemoteError) and "rejected" in error.message:
            failure.hint += f" {_left_there(ref)}"


def _left_there(ref: str) -> str:
    return f"{ref} is left there, and holds nothing."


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
