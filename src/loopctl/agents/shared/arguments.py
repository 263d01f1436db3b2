"""Join loopctl's arguments to the user's, and keep text from being taken for an option."""

import re
from collections.abc import Iterable, Sequence

from loopctl.system.printable import encodable

MAX_ARGUMENT_BYTES = 120_000
"""Linux refuses an argument of 128 KiB."""

_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_ID_OF_NO_CONVERSATION = "00000000-0000-4000-8000-000000000000"


def has_flag(arguments: Sequence[str], *flags: str) -> bool:
    return any(word in flags or _attached_value(word, flags) is not None for word in arguments)


def values_of(arguments: Sequence[str], *flags: str) -> list[str]:
    values, _ = _separate(arguments, flags)
    return values


def without(arguments: Sequence[str], *flags: str) -> list[str]:
    """Leave out these flags and their values."""
    _, others = _separate(arguments, flags)
    return others


def repeat_flag(flag: str, values: Iterable[str]) -> list[str]:
    """Give the flag once for each value."""
    words = []
    for value in values:
        words += [flag, value]
    return words


def conversation_id(stored: str) -> str:
    """Return the id if it is a UUID, and otherwise one that agents report as lost.

    They would take other text for an option, a name, an index or a new conversation.
    """
    return stored if _UUID.fullmatch(stored) else _ID_OF_NO_CONVERSATION


def prompt_argument(prompt: str) -> str | None:
    """Make a prompt safe as an argument, or return None if no command line holds it."""
    prompt = encodable(prompt).replace("\0", "\\0")
    may_be_subcommand = len(prompt.split()) < 2
    is_slash_or_shell_command = prompt.lstrip().startswith(("/", "!"))
    if may_be_subcommand or is_slash_or_shell_command:
        prompt = f"Your task:\n{prompt}"
    if len(prompt.encode()) > MAX_ARGUMENT_BYTES:
        return None
    return prompt


def _separate(arguments: Sequence[str], flags: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the values given for these flags, and the other arguments."""
    values = []
    others = []
    words = iter(arguments)
    for word in words:
        attached = _attached_value(word, flags)
        if word in flags:
            values.append(next(words, ""))
        elif attached is not None:
            values.append(attached)
        else:
            others.append(word)
    return values, others


def _attached_value(word: str, flags: Sequence[str]) -> str | None:
    """Return the value in `--flag=value` or `-fvalue`, or None if the word is neither."""
    for flag in flags:
        if word.startswith(f"{flag}="):
            return word.removeprefix(f"{flag}=")
        is_short_flag = len(flag) == 2
        if is_short_flag and word.startswith(flag) and word != flag:
            return word.removeprefix(flag)
    return None
