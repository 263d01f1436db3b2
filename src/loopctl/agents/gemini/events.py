"""Gemini CLI's `stream-json` events."""

import time
from collections.abc import Iterator

from loopctl.agents.base import Failure, Turn
from loopctl.agents.json_fields import text, total, value
from loopctl.agents.shared.arguments import conversation_id
from loopctl.agents.shared.error_text import failure_in, reset_time_in
from loopctl.agents.shared.event_reader import MAX_REPLY, EventReader, describe_exit, subject_of, tool_line
from loopctl.agents.shared.permissions import describe_call
from loopctl.agents.shared.settings_files import gemini_home, latest_match
from loopctl.agents.shared.transcripts import last_gemini_reply, last_gemini_turn_tokens

_EXIT_CODES = {41: Failure.ACCOUNT, 53: Failure.FAILED_TURN, 130: Failure.CRASH}
# After an API error it exits with the HTTP status, of which one byte is left.
_STATUSES = {status % 256: status for status in (401, 402, 403, 404, 408, 413, 429, 499, 500, 502, 503, 504)}
_UNTRUSTED = 55
_MAX_OPEN_CALLS = 100


class GeminiReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._said = bytearray()
        """Since the last tool call. It comes in fragments."""
        self._open_calls: dict[str, str] = {}
        self._status = self._error = ""

    def take(self, kind: str, event: object) -> Iterator[str]:
        if kind == "init":
            self.began, self.conversation = True, text(event, "session_id")
        elif kind == "message" and text(event, "role") == "assistant":
            self._said += text(event, "content").encode(errors="replace")
            del self._said[:-MAX_REPLY]
        elif kind == "tool_use":
            yield self._end_of_speech()
            tool, subject = text(event, "tool_name")[:200], subject_of(value(event, "parameters"))
            if len(self._open_calls) < _MAX_OPEN_CALLS:
                self._open_calls[text(event, "tool_id")[:200]] = describe_call(tool, subject)
            yield tool_line(tool, subject)
        elif kind == "tool_result":
            call = self._open_calls.pop(text(event, "tool_id")[:200], "")
            if call and text(event, "error", "type") == "policy_violation":
                self.deny(call)
        elif kind == "error":
            self._error = text(event, "message")
            yield self._error
        elif kind == "result":
            self.reply = self._end_of_speech()
            self._status, self._error = text(event, "status"), text(event, "error", "message") or self._error
            self.tokens = max(0, total(value(event, "stats"), "total_tokens") - total(value(event, "stats"), "cached"))
            yield self.reply

    def outcome(self, exit_code: int, stderr: str) -> Turn | None:
        if self.began and exit_code == 0:
            if not self._status:
                self._read_transcript()
            if self.reply or self.tokens:
                return Turn()
            # It says nothing when it finds the prompt too long to send.
            failure = Failure.FAILED_TURN if self._error else Failure.CONTEXT
            return Turn(failure=failure, detail=self._error or "Gemini CLI sent nothing to the model.")
        if not self.began and "Error resuming session" in stderr:
            return Turn(failure=Failure.LOST_CONVERSATION, detail=describe_exit(exit_code, stderr))
        if exit_code == _UNTRUSTED:
            detail = "Gemini CLI doesn't trust this folder. Trust it there, or add `-- --skip-trust`."
            return Turn(failure=Failure.REFUSED, detail=detail)
        if exit_code in _EXIT_CODES:
            return Turn(failure=_EXIT_CODES[exit_code], detail=self._error or describe_exit(exit_code, stderr))
        if self._status != "error" and exit_code not in _STATUSES:
            return None
        failure = failure_in(self._error, _STATUSES.get(exit_code, 0))
        # The server's own words, with the wait, reach only standard error.
        resets_at = reset_time_in(f"{self._error}\n{stderr}", time.time()) if failure is Failure.USAGE_LIMIT else None
        return Turn(failure=failure, detail=self._error, resets_at=resets_at)

    def _read_transcript(self) -> None:
        """It exits without waiting for a full pipe, so a long last message is cut short and the result is lost."""
        path = latest_match(gemini_home(), f"tmp/*/chats/session-*-{conversation_id(self.conversation)[:8]}.jsonl")
        self.tokens = last_gemini_turn_tokens(path)
        self.reply = (self.tokens and last_gemini_reply(path)) or ""

    def _end_of_speech(self) -> str:
        said = self._said.decode(errors="replace")
        self._said.clear()
        return said
