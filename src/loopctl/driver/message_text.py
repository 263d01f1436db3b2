"""Word the user's messages for the agent: in a prompt, and in the middle of a turn."""

import os
from collections.abc import Sequence

from loopctl.driver.outbox import given_path
from loopctl.loops.messages import Message, Messages, without_signals
from loopctl.loops.record.transitions import Record
from loopctl.loops.untrusted_values import utf8

FILE_OF_MESSAGES = "messages.md"
"""The file in the outbox that holds all the messages, where there is no room to quote them."""

_ROOM_BYTES = 8000
"""Agents cut a hook's reply near 10,000, and Codex counts bytes."""
_HOW_TO_TAKE_THEM = "Follow them. Where they differ from the task or from each other, the later word holds."


def prompt_section(messages: Messages, record: Record) -> str:
    """Return the prompt's section with its heading, or nothing if there is nothing to say."""
    paragraphs = []
    if messages.standing:
        paragraphs.append(f"These hold for the rest of the loop. {_HOW_TO_TAKE_THEM}")
        paragraphs += _as_many_as_fit(messages.standing, record)
    if messages.any_given_was_withdrawn and record.local.conversation:
        paragraphs.append("The person has withdrawn every earlier message that is not given here. Disregard those.")
    if not paragraphs:
        return ""
    return "\n\n".join(["## Messages from the person", *paragraphs]) + "\n\n"


def notice_of_later_messages(record: Record) -> str:
    """A hook's text doesn't come as the user's, so a careful agent would ignore it without this."""
    if record.grants.agent_command:
        return ""
    return (
        "The person may send you messages while you work. They come after a tool call, as a hook's context that "
        f"begins with {_seal(record)}. Take those as the person's own words."
    )


def text_in_mid_turn(unread: Sequence[Message], record: Record) -> str:
    opening = f"{_seal(record)} New messages from the person who runs this loop. {_HOW_TO_TAKE_THEM}"
    return "\n\n".join([opening, *_as_many_as_fit(unread, record)])


def text_for_file(messages: Messages) -> str:
    """Return all the messages if a prompt can't quote them all, and otherwise nothing."""
    quoted = [_quoted(message) for message in messages.standing]
    if sum(len(utf8(text)) for text in quoted) <= _ROOM_BYTES:
        return ""
    return "\n\n".join(quoted) + "\n"


def _seal(record: Record) -> str:
    """The outbox's name is random, so no file or web page that the agent reads can pose as a message."""
    return f"[{os.path.basename(record.local.outbox)}]"


def _as_many_as_fit(messages: Sequence[Message], record: Record) -> list[str]:
    """Quote whole messages only, giving the room to the newest, and say where the others are."""
    shown: list[str] = []
    room = _ROOM_BYTES
    for message in reversed(messages):
        quoted = _quoted(message)
        size = len(utf8(quoted))
        if size <= room:
            shown.insert(0, quoted)
            room -= size
    left_out = len(messages) - len(shown)
    if not left_out:
        return shown
    path = given_path(record.local.outbox, FILE_OF_MESSAGES)
    return [f"There is no room here for {left_out} of them. Before you go on, read them all in {path}", *shown]


def _quoted(message: Message) -> str:
    text = as_block_quote(message.text)
    if not message.question:
        return f"Message {message.number}:\n{text}"
    question = as_block_quote(message.question)
    return f"You were blocked, and asked:\n{question}\n\nMessage {message.number} is the answer:\n{text}"


def as_block_quote(text: str) -> str:
    """No line of it can then pass for a heading of the prompt, or for a key of the ralph-loop plugin."""
    return "\n".join(f"> {line}" for line in without_signals(text).splitlines())
