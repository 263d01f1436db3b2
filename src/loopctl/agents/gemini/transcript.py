"""Read replies and tokens from Gemini CLI's transcripts. Its stop hook imports this module."""

from loopctl.agents.json_fields import items, number, text, value
from loopctl.agents.shared.transcripts import Usage, last_entries, last_of_type

_CALL_HAS_ENDED = ("success", "error", "cancelled")


def usage_in(entry: object) -> Usage:
    uncached = number(entry, "tokens", "total") - number(entry, "tokens", "cached")
    return Usage(text(entry, "id"), max(0, int(uncached)))


def last_reply(path: str) -> str | None:
    """Return the model's last message without its thoughts, or None if the transcript has none."""
    reply = last_of_type(path, "gemini")
    if reply is None:
        return None
    if plain_text := text(reply, "content"):
        return plain_text
    return "".join(text(part, "text") for part in items(reply, "content") if not value(part, "thought"))


def tools_under_way(path: str) -> list[str]:
    """Name the tools that the model's last message called, and that have not ended."""
    calls = items(last_of_type(path, "gemini"), "toolCalls")
    return [text(call, "name") for call in calls if text(call, "status") not in _CALL_HAS_ENDED]


def last_turns_tokens(path: str) -> int:
    tokens_by_message = {}
    for entry in last_entries(path):
        if _is_prompt(entry):
            break
        usage = usage_in(entry)
        if usage.tokens:
            tokens_by_message[usage.message_id] = usage.tokens
    return sum(tokens_by_message.values())


def _is_prompt(entry: object) -> bool:
    if text(entry, "type") != "user":
        return False
    # Tool results are the user's messages too.
    return not any(value(part, "functionResponse") for part in items(entry, "content"))
