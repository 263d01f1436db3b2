"""Read a turn from Gemini CLI's `stream-json` events."""

from collections.abc import Iterator

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.gemini.errors import failed_result, failed_start, failure_without_result
from loopctl.agents.gemini.settings import gemini_home
from loopctl.agents.gemini.transcript import last_reply, last_turns_tokens
from loopctl.agents.json_fields import text, total, value
from loopctl.agents.shared.arguments import conversation_id
from loopctl.agents.shared.event_reader import MAX_REPLY, EventReader
from loopctl.agents.shared.permissions import describe_call
from loopctl.agents.shared.progress_lines import subject_of, tool_line
from loopctl.agents.shared.transcripts import latest_transcript

_MAX_OPEN_CALLS = 100
_MAX_NAME = 200
_ID_LENGTH_IN_FILE_NAMES = 8


class GeminiReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._speech = bytearray()
        """What the model has said since its last tool call, which comes in fragments."""
        self._open_calls: dict[str, str] = {}
        self._has_failed = False
        self._error_class = ""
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
        if self._has_failed:
            return failed_result(self._error_class, self._error, exit_code, stderr)
        if self.has_result:
            return self._clean_end()
        if not self.began:
            return failed_start(exit_code, stderr)
        if exit_code == 0:
            self._read_transcript()
            return self._clean_end()
        return failure_without_result(exit_code, stderr)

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
        self.has_result = True
        self._has_failed = text(result, "status") == "error"
        self._error_class = text(result, "error", "type")[:_MAX_NAME]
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

    def _clean_end(self) -> Outcome:
        if self.reply:
            return Outcome()
        if self._error:
            return Outcome(Failure.FAILED_TURN, self._error)
        if self.tokens:
            return Outcome()  # It lets the model end without a word after a tool call.
        # It says nothing when it finds the prompt too long to send.
        return Outcome(Failure.CONTEXT, "Gemini CLI sent nothing to the model.")


def _call_id(event: object) -> str:
    return text(event, "tool_id")[:_MAX_NAME]
