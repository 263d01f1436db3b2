"""What the user has told a loop's agent. The messages lie beside the loop's record, and change under its lock."""

import os
import re
import time
from contextlib import suppress
from typing import Any, NamedTuple

from loopctl.errors import BadFileError, UsageError
from loopctl.loops.record.store import loop_folder
from loopctl.loops.unread_flag import unread_flag
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.printable import encodable
from loopctl.system.versioned_json import DamagedRecordError, read_record, typed_value, write_record


class Message(NamedTuple):
    number: int
    """It counts from 1, and is not used again after a message is withdrawn."""
    text: str
    sent_at: float
    question: str = ""
    """What the agent was blocked on, if this answers it."""


class Messages(NamedTuple):
    standing: tuple[Message, ...] = ()
    last_number: int = 0
    given_up_to: int = 0
    """The agent has got the messages up to this number."""
    any_given_was_withdrawn: bool = False

    @property
    def unread(self) -> tuple[Message, ...]:
        return tuple(message for message in self.standing if message.number > self.given_up_to)

    def with_added(self, text: str, question: str) -> "Messages":
        """Add a message. One that repeats the last takes its place, so that a command can be run again."""
        earlier = self.standing
        if earlier and earlier[-1].text == text and question in ("", earlier[-1].question):
            question = earlier[-1].question
            earlier = earlier[:-1]
        message = Message(self.last_number + 1, text, time.time(), question)
        return self._replace(standing=(*earlier, message), last_number=message.number)

    def with_all_withdrawn(self) -> "Messages":
        return self.without({message.text for message in self.standing})

    def without(self, texts: set[str]) -> "Messages":
        any_was_given = any(message.text in texts and message not in self.unread for message in self.standing)
        standing = tuple(message for message in self.standing if message.text not in texts)
        return self._replace(standing=standing, any_given_was_withdrawn=self.any_given_was_withdrawn or any_was_given)

    def with_given(self, number: int) -> "Messages":
        # The numbers begin again when a damaged file is set aside, so an older one may be past the last.
        number = min(number, self.last_number)
        return self._replace(given_up_to=max(self.given_up_to, number))


class DamagedMessagesError(BadFileError):
    def __init__(self, path: str, cause: str) -> None:
        hint = "Correct the file, or set it aside with `loopctl tell ID --forget` and give the messages again."
        super().__init__(path, f"holds your messages to the agent, and is damaged: {cause}", hint=hint)


def checked_text(text: str) -> str:
    """Return what the user typed as it is stored, or raise UsageError."""
    if not text.strip():
        raise UsageError("The message is empty", "Put what the agent should know in quotes.")
    return encodable(text.strip())


def without_signals(text: str) -> str:
    """Escape the tags by which a reply ends a step, so that an agent which quotes the text signals nothing."""
    return re.sub(r"<(promise|blocked)>", r"&lt;\1>", text)


def read_messages(repo: Repository, key: str) -> Messages:
    """Raises DamagedMessagesError rather than take a damaged file for empty: the agent would go against the user."""
    path = _path(repo, key)
    if not os.path.exists(path):
        return Messages()
    try:
        return decode_messages(read_record(path))
    except DamagedRecordError as error:
        raise DamagedMessagesError(path, error.cause) from None
    except (KeyError, TypeError):
        raise DamagedMessagesError(path, "a value is missing or of the wrong kind") from None


def write_messages(repo: Repository, key: str, messages: Messages) -> None:
    """The caller holds the loop's write lock. After a kill the flag may be up in vain, but is never wrongly down."""
    flag = unread_flag(repo, key)
    if messages.unread:
        write_atomic(flag, b"", durable=False)
    write_record(_path(repo, key), _encode(messages))
    if not messages.unread:
        _remove(flag)


def keep_damaged_messages(repo: Repository, key: str) -> str:
    """Copy the file to a name beside it, and return that."""
    path = _path(repo, key)
    with open(path, "rb") as file:
        write_atomic(f"{path}.damaged", file.read())
    return f"{path}.damaged"


def discard_messages(repo: Repository, key: str) -> None:
    """Remove what an earlier loop of the same name was told."""
    _remove(_path(repo, key))
    _remove(unread_flag(repo, key))


def _path(repo: Repository, key: str) -> str:
    return loop_folder(repo, key, "messages.json")


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def _encode(messages: Messages) -> dict[str, Any]:
    return {
        "messages": [
            {"number": message.number, "text": message.text, "time": message.sent_at, "question": message.question}
            for message in messages.standing
        ],
        "last": messages.last_number,
        "given": messages.given_up_to,
        "withdrawn": messages.any_given_was_withdrawn,
    }


def decode_messages(stored: dict[str, Any]) -> Messages:
    """Raises KeyError or TypeError for keys that loopctl did not write."""
    standing = [
        Message(
            number=typed_value(item, "number", int),
            text=typed_value(item, "text", str),
            sent_at=typed_value(item, "time", (int, float)),
            question=typed_value(item, "question", str),
        )
        for item in typed_value(stored, "messages", list)
    ]
    return Messages(
        standing=tuple(standing),
        last_number=typed_value(stored, "last", int),
        given_up_to=typed_value(stored, "given", int),
        any_given_was_withdrawn=typed_value(stored, "withdrawn", bool),
    )
