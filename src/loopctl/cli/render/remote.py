"""What `remote` says of the remote, and `status --remote` of its loops."""

from collections import Counter
from typing import Any

from loopctl.cli import output
from loopctl.loops.model import Stop
from loopctl.operations.remote.set_remote import NamedRemote
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.proof import Readers
from loopctl.system.printable import argument, time_text

_WHAT_IS_SENT = (
    "Sent:      each loop's branch with its history, its uncommitted and untracked files, the files that it was lent,",
    "           its plan, state and commands, your messages, the agent's summaries, and this machine's name",
    "Not sent:  files whose names look like secrets, `always_save` files, logs, and the agent's shell commands",
)
_WHO_CAN_READ = {
    Readers.ONLY_YOU: "you, and this machine's administrator",
    Readers.LOCAL_USERS: "whoever can read that folder",
    Readers.ANYONE: "ANYONE who can reach it, without logging in. Use a private repository for private work",
    Readers.THOSE_WITH_ACCESS: "whoever can read that repository, which is everyone if it is public",
}
_HEADINGS = ("LOOP", "STATE", "PROGRESS", "MACHINE", "WHY", "NEXT")


def remote_json(remote: Remote | None) -> dict[str, Any]:
    return {"remote": remote.shown if remote else None, "prefix": remote.prefix if remote else None}


def remote_lines(remote: Remote | None) -> list[str]:
    if remote is None:
        return ["No remote is set, so nothing leaves this clone. Name one: loopctl remote set URL|PATH"]
    return [f"Remote:    {remote.shown}", f"Refs:      {remote.prefix}", f"Lease:     {time_text(remote.term)}"]


def named_json(named: NamedRemote) -> dict[str, Any]:
    return {**remote_json(named.remote), "created": named.is_new, "linked": named.is_linked, "readers": named.readers}


def named_lines(named: NamedRemote, *, dry_run: bool) -> list[str]:
    shown = named.remote.shown
    if dry_run:
        action = "make a bare repository at" if named.is_new else "try out"
        return [f"Would {action} {shown}, and publish loops there", *_WHAT_IS_SENT]
    assert named.readers
    lines = [f"Made a bare repository at {shown}"] if named.is_new else []
    if named.is_linked:
        lines.append("It has all of git's objects here as hard links, so it outlives this folder but not this disk")
    lines += [f"Loops are now published to {shown}, under {named.remote.prefix}", *_WHAT_IS_SENT]
    lines.append(f"Readers:   {_WHO_CAN_READ[named.readers]}")
    if named.is_shallow_clone:
        lines.append("This clone is shallow, so it can publish only to a remote that has the project's history")
    return [*lines, "A loop is first sent when it is next started, resumed or handed off"]


def cards_json(remote: Remote, cards: list[Card]) -> dict[str, Any]:
    names = _names_to_type(cards)
    return {**remote_json(remote), "loops": [_card_json(card, names[card.id]) for card in cards]}


def show_cards(remote: Remote, cards: list[Card]) -> None:
    if not cards:
        output.say(f"{remote.shown} has no loop")
        return
    names = _names_to_type(cards)
    rows = []
    for card in cards:
        name = names[card.id]
        progress = card.summary.progress or "-"
        rows.append((name, _state(card), progress, card.writer.machine or "-", _why(card), _next(card, name)))
    output.table(_HEADINGS, rows)


def _card_json(card: Card, name: str) -> dict[str, Any]:
    return {
        "id": card.name,
        "remote_id": card.id,
        "format": card.summary.format or None,
        "state": _state(card),
        "why": _why(card),
        "progress": card.summary.progress,
        "branch": card.summary.branch or None,
        "holder": card.writer.machine if card.is_held else None,
        "machine": card.writer.machine or None,
        "lease_seconds": card.term if card.is_held else None,
        "after": card.summary.after or None,
        "next": _next(card, name),
    }


def _names_to_type(cards: list[Card]) -> dict[str, str]:
    uses = Counter(card.name for card in cards)
    return {card.id: card.name if uses[card.name] == 1 else card.id for card in cards}


def _state(card: Card) -> str:
    if card.problem:
        return "unreadable"
    if not card.summary.format:
        return "worktree"
    if card.is_held:
        return "held"
    return card.summary.stop or Stop.INTERRUPTED.value


def _why(card: Card) -> str:
    if card.problem:
        return card.problem.message
    reasons = [card.summary.reason]
    if card.is_held:
        reasons.append("if that machine is gone, resume it with --take-over")
    if card.summary.is_behind:
        reasons.append(f"{card.writer.machine} has later work, which could not be sent")
    return "; ".join(filter(None, reasons))


def _next(card: Card, name: str) -> str:
    if card.problem:
        return card.problem.hint
    if not card.summary.format:
        return f"loopctl recover {argument(name)}"
    if card.is_held:
        return f"loopctl handoff {argument(card.name)}, on {card.writer.machine}"
    return f"loopctl resume {argument(name)}"
