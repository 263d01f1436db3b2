"""Read replies, tokens and cost from Copilot CLI's transcripts, as neither its events nor its payloads have them all.

Its stop hook imports this module.
"""

import os
import time

from loopctl.agents.json_fields import number, parse, text, total, value
from loopctl.agents.shared.transcripts import last_entries

_MAX_LINE_BYTES = 2**20
_MAX_WAIT_SECONDS = 10
_POLL_SECONDS = 0.02
# It counts billionths of an AI credit, and a credit is a cent.
_UNITS_IN_A_DOLLAR = 1e11


class Spending:
    """What a transcript records after an offset, for the agent and its subagents."""

    def __init__(self, path: str, offset: int = 0) -> None:
        self.tokens = 0
        self.tokens_of_last_run = 0
        self.dollars = 0.0
        self.end = offset
        """The offset of the first line that was not counted."""
        if os.path.isfile(path):  # A pipe would never open.
            try:
                self._read(path)
            except OSError:
                pass

    def _read(self, path: str) -> None:
        with open(path, "rb") as file:
            file.seek(self.end)
            while line := file.readline(_MAX_LINE_BYTES):
                is_half_written = not line.endswith(b"\n") and len(line) < _MAX_LINE_BYTES
                if is_half_written:
                    return
                self.end += len(line)
                if b'"session.' in line:
                    self._take(parse(line))

    def _take(self, entry: object) -> None:
        kind = text(entry, "type")
        if kind == "session.resume":
            self.tokens_of_last_run = 0
        elif kind == "session.usage_record":
            usage = value(entry, "data", "usage")
            tokens = max(0, total(usage, "inputTokens", "outputTokens") - total(usage, "cacheReadTokens"))
            self.tokens += tokens
            self.tokens_of_last_run += tokens
            self.dollars += number(usage, "copilotUsage", "totalNanoAiu") / _UNITS_IN_A_DOLLAR


def wait_until_written(path: str, timestamp: str) -> None:
    """Wait for the transcript to reach this time. It is written a moment late, and would give an earlier reply."""
    if not timestamp or not os.path.isdir(os.path.dirname(path)):
        return
    deadline = time.monotonic() + _MAX_WAIT_SECONDS
    # Times in this format sort as text.
    while _time_of_last_entry(path) < timestamp and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def last_reply(path: str) -> str:
    """Return the agent's last message since it was last spoken to."""
    for entry in last_entries(path):
        if text(entry, "agentId"):
            continue
        if text(entry, "type") == "assistant.message":
            return text(entry, "data", "content")
        if text(entry, "type") == "user.message":
            break
    return ""


def _time_of_last_entry(path: str) -> str:
    for entry in last_entries(path):
        if timestamp := text(entry, "timestamp"):
            return timestamp
    return ""
