"""Join loopctl's arguments to the user's, and keep text from being taken for an option."""

import re
from collections.abc import Sequence

from loopctl.system.printable import encodable

MAX_ARGUMENT_BYTES = 120_000
"""Linux refuses an argument of 128 KiB."""


def has_flag(arguments: Sequence[str], *flags: str) -> bool:
    return any(word in flags or _attached_value(word, flags) is not None for word in arguments)


def take_values(arguments: Sequence[str], *flags: str) -> tuple[list[str], list[str]]:
    """The values given for these flags, and the other arguments."""
    values, others, words = [], [], iter(arguments)
    for word in words:
        found = next(words, "") if word in flags else _attached_value(word, flags)
        if found is None:
            others.append(word)
        else:
            values.append(found)
    return values, others


def conversation_id(stored: str) -> str:
    """Agents take other text for an option, a name, an index or a new conversation. This id they report as lost."""
    is_uuid = re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", stored)
    return stored if is_uuid else "00000000-0000-4000-8000-000000000000"


def prompt_argument(prompt: str) -> str | None:
    """None for a prompt that no command line holds."""
    prompt = encodable(prompt).replace("\0", "\\0")
    # These would be a subcommand, a slash command or a shell command.
    if len(prompt.split()) < 2 or prompt.lstrip().startswith(("/", "!")):
        prompt = f"Your task:\n{prompt}"
    return prompt if len(prompt.encode()) <= MAX_ARGUMENT_BYTES else None


def _attached_value(word: str, flags: Sequence[str]) -> str | None:
    for flag in flags:
        if word.startswith(f"{flag}="):
            return word[len(flag) + 1 :]
        if len(flag) == 2 and word.startswith(flag) and word != flag:
            return word[2:]
    return None
