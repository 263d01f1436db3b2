"""Read a turn from the events of `opencode run --format json`, and from those that turn.js prints among them."""

from collections.abc import Iterator

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.json_fields import number, text, total, value
from loopctl.agents.opencode.errors import long_wait, missing_model, session_error
from loopctl.agents.shared.event_reader import MAX_REPLY, EventReader
from loopctl.agents.shared.permissions import describe_call
from loopctl.agents.shared.progress_lines import subject_of, tool_line

_DENIALS = ("The user rejected permission", "The user has specified a rule", "loopctl denies")
_FIRST_LINE_OF_HELP = "opencode run [message..]"
_MAX_NAME = 200
# OpenCode exits with 1 after any error, even one that it recovered from.
_OWN_EXIT_CODES = (0, 1)


class OpenCodeReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._model_has_finished = False
        self._has_called_a_tool = False
        self._error: Outcome | None = None
        self._why_ended_by_plugin: Outcome | None = None

    def take(self, kind: str, event: object) -> Iterator[str]:
        part = value(event, "part")
        if kind.startswith("loopctl."):
            yield self._take_from_plugin(kind.removeprefix("loopctl."), event)
        elif kind == "step_start":
            self._start_step(event)
        elif kind == "text" and not value(part, "synthetic"):
            self.reply = f"{self.reply}\n{text(part, 'text')}".lstrip("\n")[-MAX_REPLY:]
            yield text(part, "text")
        elif kind == "tool_use":
            yield self._take_call(part)
        elif kind == "step_finish":
            self._count(part)
            self._model_has_finished = True
        elif kind == "error" and self._error is None:
            # A later error only says that the prompt failed.
            self._error = session_error(value(event, "error"))

    def conclude(self, exit_code: int, stderr: str) -> Outcome | None:
        if self._why_ended_by_plugin:
            return self._why_ended_by_plugin
        if not self.began and "Session not found" in stderr:
            return Outcome(Failure.LOST_CONVERSATION, "Session not found")
        if not self.began and _FIRST_LINE_OF_HELP in stderr:
            return Outcome(Failure.REFUSED, "OpenCode doesn't take these arguments: see `opencode run --help`.")
        if not self.has_result and exit_code not in _OWN_EXIT_CODES:
            return None
        if self._error:
            return self._error
        if not self._model_has_finished:
            return None
        if not self.reply and not self._has_called_a_tool:
            return Outcome(Failure.FAILED_TURN, "The model's response was empty.")
        return Outcome()

    def _take_from_plugin(self, kind: str, event: object) -> str:
        if kind == "began":
            self._begin(event)
            self.cost = number(event, "cost")
        elif kind == "subagent_step":
            self._count(value(event, "part"))
        elif kind == "idle":
            self.has_result = True
        elif kind == "retry":
            return f"Retrying after an API error: {text(event, 'message')}"
        elif kind == "compacted":
            return "Compacted the conversation"
        elif kind == "no_model":
            has_provider = value(event, "hasProvider") is True
            self._error = missing_model(text(event, "providerID"), text(event, "modelID"), has_provider=has_provider)
        elif kind == "limit":
            self._end(long_wait(text(event, "message"), number(event, "resetsAt")))
        elif kind == "exhausted":
            self._end(Outcome(Failure.CONTEXT, "The conversation is too long even after compaction."))
        elif kind == "elsewhere":
            self._end(Outcome(Failure.LOST_CONVERSATION, f"The conversation belongs to {text(event, 'folder')}"))
        return ""

    def _begin(self, event: object) -> None:
        self.began = True
        self.conversation = text(event, "sessionID")[:_MAX_NAME]

    def _end(self, outcome: Outcome) -> None:
        self._why_ended_by_plugin = outcome
        self.has_result = True

    def _start_step(self, event: object) -> None:
        self._begin(event)
        self.reply = ""
        self._model_has_finished = False
        self._error = None

    def _take_call(self, part: object) -> str:
        self._has_called_a_tool = True
        tool = text(part, "tool")[:_MAX_NAME]
        arguments = value(part, "state", "input")
        subject = text(arguments, "filePath") or subject_of(arguments)
        if text(part, "state", "error").startswith(_DENIALS):
            self.note_denial(describe_call(tool, subject))
        return tool_line(tool, subject)

    def _count(self, step: object) -> None:
        tokens = value(step, "tokens")
        self.tokens += total(tokens, "input", "output", "reasoning") + total(value(tokens, "cache"), "write")
        self.cost += number(step, "cost")
