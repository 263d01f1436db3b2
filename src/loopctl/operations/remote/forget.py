"""Delete a loop's ref from the remote: because the user says so, or because its work has landed."""

from contextlib import ExitStack, suppress
from typing import NamedTuple

from loopctl.checkpoints.stored_format import KEPT_REFS, REMOTE_REFS
from loopctl.config import Config
from loopctl.driver.event_listener import Listener
from loopctl.driver.lease import loop_lock_by_key
from loopctl.errors import BusyError, LoopctlError
from loopctl.git.plumbing import Git
from loopctl.git.refs import change_refs
from loopctl.git.transport import RemoteError
from loopctl.loops.base import tip_of
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.locked_editing import editing_record
from loopctl.loops.model import Standing, Stop
from loopctl.loops.record.store import load_record
from loopctl.operations.remote.choose import named_exactly, not_on_remote, only_one
from loopctl.operations.remote.wait_out import wait_out
from loopctl.remote.address import Remote, has_remote, require_remote
from loopctl.remote.card import Card
from loopctl.remote.catalog import find_card, list_cards
from loopctl.remote.incoming.contents import fetch_card
from loopctl.remote.link import Link, link_file_of_loop, linked_keys, remote_link_of
from loopctl.remote.ownership import is_ours
from loopctl.remote.reasons import says_loop_has_left
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.versioned_json import NewerFormatError


class Forgotten(NamedTuple):
    card: Card
    kept_as: str = ""
    """The ref under which this clone keeps the copy, where it had no such work of its own."""


def forget(
    repo: Repository, remote: Remote, name: str, listener: Listener, *, take_over: bool, dry_run: bool
) -> Forgotten:
    """It takes a whole name, since the remote's copy may be the only one. This clone's own loop stays."""
    matching = named_exactly(list_cards(repo, remote), name)
    if not matching:
        raise not_on_remote(name)
    card = only_one(matching)
    key = linked_keys(repo).get(card.id)
    with ExitStack() as locks:
        if key:
            locks.enter_context(loop_lock_by_key(repo, key, card.name))
        if card.is_held and not take_over:
            raise BusyError(
                f"{card.name} is held by {card.writer.machine}",
                f"Stop it there. If that machine is gone: `loopctl remote forget {argument(name)} --take-over`.",
            )
        if dry_run:
            return Forgotten(card)
        if card.is_held:
            card = wait_out(repo, remote, card.id, card.name, card, listener) or card
        kept_as = _keep(repo, remote, card) if _may_be_only_copy(repo, key, card) else ""
        _delete(repo, remote, card)
        if key:
            link_file_of_loop(repo, key, card.name).remove()
            _call_back(repo, key)
    return Forgotten(card, kept_as)


def _may_be_only_copy(repo: Repository, key: str | None, card: Card) -> bool:
    if card.problem:
        return isinstance(card.problem, NewerFormatError)
    if not card.summary.format:
        return Git(repo.common_dir).commit_of(REMOTE_REFS + card.id) != card.commit
    link = link_file_of_loop(repo, key, card.name).read() if key else None
    return link is None or not is_ours(repo, link, card)


def _keep(repo: Repository, remote: Remote, card: Card) -> str:
    """The machine that wrote it may be gone, and this the last copy of its work."""
    fetch_card(repo, remote, card)
    ref = f"{KEPT_REFS}forgotten/{card.id}"
    change_refs(repo, Git(repo.common_dir), {ref: card.commit})
    return ref


def _call_back(repo: Repository, key: str) -> None:
    """This clone's copy is now the only one, and must not show as being elsewhere."""
    if says_loop_has_left(load_record(repo, key).progress.reason):
        with editing_record(repo, key) as record:
            record.release(Stop.PAUSED, "deleted from the remote")


def published_and_done(repo: Repository, entries: list[LoopEntry]) -> dict[str, Link]:
    """Return the links of those loops by their branches, before `clean` removes them."""
    links = {}
    for entry in entries if has_remote(repo) else []:
        with suppress(LoopctlError):
            link = remote_link_of(repo, entry)
            if link and entry.branch and entry.record.seen.standing is Standing.DONE:
                links[entry.branch] = link
    return links


def forget_if_landed(repo: Repository, config: Config, links: dict[str, Link]) -> None:
    """`clean` deletes a branch only once its work is in the base. A ref that stays does no harm, so nothing fails."""
    landed = {link.id: link for branch, link in links.items() if not tip_of(repo, branch)}
    if not landed:
        return
    with suppress(LoopctlError):
        remote = require_remote(repo, config)
        cards = list_cards(repo, remote)
        awaited = {card.summary.after for card in cards}
        for card in cards:
            if card.id in landed.keys() - awaited and is_ours(repo, landed[card.id], card):
                _delete(repo, remote, card)


def _delete(repo: Repository, remote: Remote, card: Card) -> None:
    try:
        remote.transport(Git(repo.common_dir)).swap(remote.prefix + card.id, card.commit, "")
    except RemoteError:
        # A lost answer, a refusal and a lost race all look alike, so the ref decides.
        present = find_card(repo, remote, card.id)
        if present is None:
            return
        if present.commit == card.commit:
            raise
        problem = f"{card.name} was not deleted, since another machine has just written it"
        raise BusyError(problem, "See `loopctl status --remote`.") from None
