"""Read from Codex's transcript how the turn in its interface stands."""

from loopctl.agents.base import LastWord
from loopctl.agents.codex.errors import failed_turn
from loopctl.agents.json_fields import text
from loopctl.agents.shared.transcripts import last_entries


def last_word(path: str, offset: int) -> LastWord | None:
    for entry in last_entries(path, start=offset):
        kind = text(entry, "payload", "type")
        if kind == "task_complete" and (error := text(entry, "payload", "error", "message")):
            return LastWord(error=failed_turn(error))
        if kind in ("task_started", "task_complete"):
            return LastWord(text(entry, "payload", "last_agent_message"))
    return None
