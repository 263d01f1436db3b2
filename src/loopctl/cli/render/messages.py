"""What `tell` says, and how `status` lists a loop's messages, in words and in JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from loopctl.cli import output
from loopctl.cli.render.wrapping import hanging
from loopctl.errors import LoopctlError, explained
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.messages import Message
from loopctl.operations.loop_messages import messages_of
from loopctl.repository import Repository
from loopctl.system.printable import counted

if TYPE_CHECKING:
    from loopctl.operations.tell import Told, Withdrawal

_WHEN = {
    "this turn": "after its next tool call, or else with its next turn",
    "next turn": "with its next turn",
    "at resume": "when the loop is resumed",
}


def told_lines(loop_id: str, told: Told, *, dry_run: bool) -> list[str]:
    if dry_run:
        lines = [f"Would tell {loop_id}. The agent would get it {_WHEN[told.arrival]}"]
    else:
        lines = [f"Told {loop_id}. The agent gets it {_WHEN[told.arrival]}"]
    if told.question:
        lines.append(f"It answers: {told.question}")
    if told.queued:
        lines.append(f"The loop {'would be' if dry_run else 'is'} queued, so `loopctl resume --all` takes it too")
    return lines


def told_json(told: Told) -> dict[str, Any]:
    return {"text": told.text, "arrives": told.arrival, "question": told.question or None, "queued": told.queued}


def withdrawal_lines(entry: LoopEntry, withdrawal: Withdrawal, *, dry_run: bool) -> list[str]:
    if withdrawal.was_damaged and dry_run:
        return [f"Would set the damaged messages of {entry.id} aside"]
    if withdrawal.was_damaged:
        return [f"Set the damaged messages of {entry.id} aside, in {withdrawal.kept_in}"]
    if not withdrawal.count:
        return [f"Loop {entry.id} has no messages"]
    messages = counted(withdrawal.count, "message")
    lines = [f"{'Would withdraw' if dry_run else 'Withdrew'} {messages} from {entry.id}"]
    if withdrawal.given_count and entry.record.is_held:
        lines.append(f"The agent has got {withdrawal.given_count} already, and may go by that until its turn ends")
    return lines


def withdrawal_json(withdrawal: Withdrawal) -> dict[str, Any]:
    return {"withdrawn": withdrawal.count, "damaged_file": withdrawal.kept_in or None}


def message_lines(repo: Repository, entry: LoopEntry, width: int) -> list[str]:
    """List the loop's messages under an empty line and a heading, or return nothing if it has none."""
    try:
        messages = messages_of(repo, entry.loop, entry.record)
    except (LoopctlError, OSError) as error:
        problem = explained(error)
        return ["", "Messages:", f"  {problem.message}", f"  {problem.hint}"]
    lines = []
    for message in messages.standing:
        lines += _lines_of(message, width, is_unread=message in messages.unread, has_ended=entry.finished)
    return ["", "Messages:", *lines] if lines else []


def messages_json(repo: Repository, entry: LoopEntry) -> dict[str, Any]:
    try:
        messages = messages_of(repo, entry.loop, entry.record)
    except (LoopctlError, OSError) as error:
        return {"messages": None, "messages_problem": explained(error).message}
    listed = [
        {
            "text": message.text,
            "time": message.sent_at,
            "question": message.question or None,
            "given": message not in messages.unread,
        }
        for message in messages.standing
    ]
    return {"messages": listed, "messages_problem": None}


def _lines_of(message: Message, width: int, *, is_unread: bool, has_ended: bool) -> list[str]:
    heading = output.ago(message.sent_at)
    if is_unread:
        heading += ", never reached the agent" if has_ended else ", not with the agent yet"
    if message.question:
        heading += f', in answer to "{message.question}"'
    lines = hanging("  ", f"{heading}:", width)
    for text in message.text.splitlines():
        lines += hanging("    ", text, width)
    return lines
