"""Read from Claude Code's transcript how the turn in its interface stands."""

from loopctl.agents.base import LastWord
from loopctl.agents.claude.errors import api_error_in
from loopctl.agents.json_fields import items, text, value
from loopctl.agents.shared.transcripts import last_entries


def last_word(path: str, offset: int) -> LastWord | None:
    """An error that Claude Code gets past itself, by retrying or compacting, is never recorded as a message."""
    for entry in last_entries(path, start=offset):
        if text(entry, "type") == "assistant" and not value(entry, "isSidechain"):
            if error := api_error_in(entry):
                return LastWord(error=error)
            return LastWord("".join(text(block, "text") for block in items(entry, "message", "content")))
    return None
