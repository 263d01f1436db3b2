"""Read tokens from Claude Code's assistant messages, which its events and its transcript share."""

from loopctl.agents.json_fields import text, total, value
from loopctl.agents.shared.transcripts import Usage


def usage_in(entry: object) -> Usage:
    return Usage(text(entry, "message", "id"), tokens_in(value(entry, "message", "usage")))


def tokens_in(usage: object) -> int:
    return total(usage, "input_tokens", "output_tokens", "cache_creation_input_tokens")
