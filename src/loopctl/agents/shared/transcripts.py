"""What the agents' transcripts say of tokens, replies and errors. They grow huge, so none is ever read whole."""

import os
from itertools import takewhile

from loopctl.agents.json_fields import items, number, parse, text, total, value

TYPE_CHECKING = False  # Hooks import this module.
if TYPE_CHECKING:
    from collections.abc import Iterator

TAIL_BYTES = 4 * 2**20


def last_records(path: str, end: int | None = None) -> "Iterator[object]":
    """The records in the file's tail, newest first."""
    try:
        if not os.path.isfile(path):  # A pipe would never open.
            return
        with open(path, "rb") as file:
            end = file.seek(0, os.SEEK_END) if end is None else end
            start = file.seek(max(0, end - TAIL_BYTES))
            tail = file.read(end - start)
    except OSError:
        return
    stop = len(tail)
    while stop > 0:
        newline = tail.rfind(b"\n", 0, stop)
        yield parse(tail[newline + 1 : stop])
        stop = newline


def count_tokens(agent_name: str, path: str, offset: int) -> tuple[int, int]:
    """A message is recorded again for each of its parts, and counts once. A half-written line waits for next time."""
    if agent_name not in _USAGE or not os.path.isfile(path):
        return 0, offset
    usage_of, tokens = _USAGE[agent_name], 0
    try:
        with open(path, "rb") as file:
            offset = offset if offset <= file.seek(0, os.SEEK_END) else 0
            message, counted = next((use for use in map(usage_of, last_records(path, offset)) if use[1]), ("", 0))
            file.seek(offset)
            while (line := file.readline(TAIL_BYTES)).endswith(b"\n") or len(line) == TAIL_BYTES:
                offset += len(line)
                if b"tokens" in line and (use := usage_of(parse(line)))[1]:
                    tokens += use[1] - (counted if use[0] == message else 0)
                    message, counted = use
    except OSError:
        pass
    return max(tokens, 0), offset


def claude_usage(record: object) -> tuple[str, int]:
    """A message's id and tokens. Claude Code's transcript and its event stream have this shape in common."""
    return text(record, "message", "id"), claude_tokens(value(record, "message", "usage"))


def claude_tokens(usage: object) -> int:
    return total(usage, "input_tokens", "output_tokens", "cache_creation_input_tokens")


def codex_tokens(usage: object) -> int:
    return max(0, total(usage, "input_tokens", "output_tokens") - total(usage, "cached_input_tokens"))


def last_gemini_reply(path: str) -> str | None:
    reply = last_of_type(path, "gemini")
    if reply is None:
        return None
    parts = (part for part in items(reply, "content") if not value(part, "thought"))
    return text(reply, "content") or "".join(text(part, "text") for part in parts)


def last_gemini_turn_tokens(path: str) -> int:
    since_prompt = takewhile(lambda record: not _is_gemini_prompt(record), last_records(path))
    return sum(dict(use for use in map(_gemini_usage, since_prompt) if use[1]).values())


def last_codex_turn(path: str) -> "Iterator[object]":
    """The payloads of its records, newest first."""
    payloads = (value(record, "payload") for record in last_records(path))
    return takewhile(lambda payload: text(payload, "type") != "task_started", payloads)


def _is_gemini_prompt(record: object) -> bool:
    """Tool results are the user's messages too."""
    parts = items(record, "content")
    return text(record, "type") == "user" and not any(value(part, "functionResponse") for part in parts)


def last_of_type(path: str, kind: str) -> object:
    return next((record for record in last_records(path) if text(record, "type") == kind), None)


def _codex_usage(record: object) -> tuple[str, int]:
    usage = value(record, "payload", "usage") if text(record, "type") == "token_usage_record" else None
    return text(record, "payload", "response_id"), codex_tokens(usage)


def _gemini_usage(record: object) -> tuple[str, int]:
    return text(record, "id"), max(0, int(number(record, "tokens", "total") - number(record, "tokens", "cached")))


_USAGE = {"claude": claude_usage, "codex": _codex_usage, "gemini": _gemini_usage}
