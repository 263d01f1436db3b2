"""Read from Claude Code's transcript how the turn in its interface stands."""

from loopctl.agents.base import LastWord
from loopctl.agents.claude.errors import api_error_in, written_at
from loopctl.agents.json_fields import items, text, value
from loopctl.agents.shared.transcripts import last_entries


def last_word(path: str, offset: int) -> LastWord | None:
    """An error that Claude Code gets past itself, by retrying or compacting, is never recorded as a message."""
    for entry in last_entries(path, start=offset):
        if value(entry, "isSidechain"):
            continue
        if text(entry, "turnOrigin"):
            return LastWord()  # This is a prompt. A command such as /usage begins no turn, and has no such field.
        if text(entry, "type") != "assistant":
            continue
        if error := api_error_in(entry):
            return LastWord(error=error)
        reply = "".join(text(block, "text") for block in items(entry, "message", "content"))
        return LastWord(reply, replied_at=written_at(entry))
    return None
