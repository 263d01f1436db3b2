"""Read a turn from Gemini CLI's `stream-json` events."""

import time
from collections.abc import Iterator

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.gemini.settings import gemini_home
from loopctl.agents.gemini.transcript import last_reply, last_turns_tokens
from loopctl.agents.json_fields import text, total, value
from loopctl.agents.shared.arguments import conversation_id
from loopctl.agents.shared.error_text import failure_in, reset_time_in
from loopctl.agents.shared.event_reader import MAX_REPLY, EventReader
from loopctl.agents.shared.permissions import describe_call
from loopctl.agents.shared.progress_lines import describe_exit, subject_of, tool_line
from loopctl.agents.shared.transcripts import latest_transcript

_FAILURE_BY_EXIT_CODE = {41: Failure.ACCOUNT, 53: Failure.FAILED_TURN, 130: Failure.CRASH}
_UNTRUSTED_EXIT_CODE = 55
# After an API error it exits with the HTTP status, of which one byte is left.
_STATUS_BY_EXIT_CODE = {status % 256: status for status in (401, 402, 403, 404, 408, 413, 429, 499, 500, 502, 503, 504)}
_MAX_OPEN_CALLS = 100
_MAX_NAME = 200
_ID_LENGTH_IN_FILE_NAMES = 8


class GeminiReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._speech = bytearray()
        """What the model has said since its last tool call, which comes in fragments."""
        self._open_calls: dict[str, str] = {}
        self._result_status = ""
        self._error = ""

    def take(self, kind: str, event: object) -> Iterator[str]:
        if kind == "init":
            self.began = True
            self.conversation = text(event, "session_id")
        elif kind == "message" and text(event, "role") == "assistant":
            self._speech += text(event, "content").encode(errors="replace")
            del self._speech[:-MAX_REPLY]
        elif kind == "tool_use":
            yield self._pop_speech()
            yield self._open_call(event)
        elif kind == "tool_result":
            self._close_call(event)
        elif kind == "error":
            self._error = text(event, "message")
            yield self._error
        elif kind == "result":
            self._take_result(event)
            yield self.reply

    def conclude(self, exit_code: int, stderr: str) -> Outcome | None:
        if self.began and exit_code == 0:
            if not self._result_status:
                self._read_transcript()
            return self._clean_exit()
        if not self.began and "Error resuming session" in stderr:
            return Outcome(Failure.LOST_CONVERSATION, describe_exit(exit_code, stderr))
        if exit_code == _UNTRUSTED_EXIT_CODE:
            detail = "Gemini CLI doesn't trust this folder. Trust it there, or add `-- --skip-trust`."
            return Outcome(Failure.REFUSED, detail)
        if exit_code in _FAILURE_BY_EXIT_CODE:
            return Outcome(_FAILURE_BY_EXIT_CODE[exit_code], self._error or describe_exit(exit_code, stderr))
        if self._result_status == "error" or exit_code in _STATUS_BY_EXIT_CODE:
            return self._api_error(_STATUS_BY_EXIT_CODE.get(exit_code, 0), stderr)
        return None

    def _pop_speech(self) -> str:
        speech = self._speech.decode(errors="replace")
        self._speech.clear()
        return speech

    def _open_call(self, event: object) -> str:
        """Remember the call, since its result names it only by id, and return its progress line."""
        tool = text(event, "tool_name")[:_MAX_NAME]
        subject = subject_of(value(event, "parameters"))
        if len(self._open_calls) < _MAX_OPEN_CALLS:
            self._open_calls[_call_id(event)] = describe_call(tool, subject)
        return tool_line(tool, subject)

    def _close_call(self, event: object) -> None:
        call = self._open_calls.pop(_call_id(event), "")
        if call and text(event, "error", "type") == "policy_violation":
            self.note_denial(call)

    def _take_result(self, result: object) -> None:
        self.reply = self._pop_speech()
        self._result_status = text(result, "status")
        if error := text(result, "error", "message"):
            self._error = error
        stats = value(result, "stats")
        self.tokens = max(0, total(stats, "total_tokens") - total(stats, "cached"))

    def _read_transcript(self) -> None:
        """Make up for a lost result: Gemini CLI exits without waiting for a full pipe, which cuts a long reply."""
        short_id = conversation_id(self.conversation)[:_ID_LENGTH_IN_FILE_NAMES]
        path = latest_transcript(gemini_home(), f"tmp/*/chats/session-*-{short_id}.jsonl")
        self.tokens = last_turns_tokens(path)
        if self.tokens:
            self.reply = last_reply(path) or ""
        else:
            self.reply = ""  # The model wasn't asked, so the last reply is an earlier turn's.

    def _clean_exit(self) -> Outcome:
        if self.reply or self.tokens:
            return Outcome()
        if self._error:
            return Outcome(Failure.FAILED_TURN, self._error)
        # It says nothing when it finds the prompt too long to send.
        return Outcome(Failure.CONTEXT, "Gemini CLI sent nothing to the model.")

    def _api_error(self, status: int, stderr: str) -> Outcome:
        failure = failure_in(self._error, status)
        if failure is not Failure.USAGE_LIMIT:
            return Outcome(failure, self._error)
        # The server's own words, with the wait, reach only standard error.
        return Outcome(failure, self._error, reset_time_in(f"{self._error}\n{stderr}", time.time()))


def _call_id(event: object) -> str:
    return text(event, "tool_id")[:_MAX_NAME]
