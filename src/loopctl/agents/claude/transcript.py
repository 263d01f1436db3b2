"""Read from Claude Code's transcript how the turn in its interface stands."""

from loopctl.agents.base import LastWord
from loopctl.agents.claude.errors import api_error_in
from loopctl.agents.json_fields import items, text, value
from loopctl.agents.shared.transcripts import last_entries


def last_word(path: str, offset: int) -> LastWord | None:
    turn_is_over = False
    for entry in last_entries(path, start=offset):
        if text(entry, "subtype") == "turn_duration":
            turn_is_over = True
        if text(entry, "type") != "assistant" or value(entry, "isSidechain"):
            continue
        if error := api_error_in(entry):
            # Until the turn is over, Claude Code may get past the error itself, as by compacting.
            return LastWord(error=error) if turn_is_over else LastWord()
        return LastWord("".join(text(block, "text") for block in items(entry, "message", "content")))
    return None
