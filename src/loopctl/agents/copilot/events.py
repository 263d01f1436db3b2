"""Read a turn from the events of `copilot --output-format json`."""

import os
from collections.abc import Iterator

from loopctl.agents.copilot.errors import failure_at_start, session_error
from loopctl.agents.copilot.hooks import copilot_home
from loopctl.agents.copilot.tool_calls import ToolCalls
from loopctl.agents.copilot.transcript import Spending
from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.json_fields import number, text, value
from loopctl.agents.shared.arguments import conversation_id
from loopctl.agents.shared.event_reader import MAX_REPLY, EventReader

ANNOUNCEMENT = "loopctl.conversation"
"""The type of the line that loopctl prints ahead of the events, none of which names the conversation until the last."""

_MAX_NAME = 200


class CopilotReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._announced = ""
        self._calls = ToolCalls()
        self._subagents = 0
        self._provider_code = ""
        self._error: Outcome | None = None

    def take(self, kind: str, event: object) -> Iterator[str]:
        data = value(event, "data")
        if kind == ANNOUNCEMENT:
            self._announced = text(event, "sessionId")[:_MAX_NAME]
        elif kind == "tool.execution_start":
            yield self._calls.open(data)
        elif kind == "tool.execution_complete":
            self._close_call(data)
        elif text(data, "kind", "type") == "shell_completed":
            self._calls.note_shell_ended(text(data, "kind", "shellId"))
        elif kind == "subagent.started":
            self._subagents += 1
        elif kind in ("subagent.completed", "subagent.failed"):
            self._subagents = max(0, self._subagents - 1)
        elif kind == "result":
            self._take_result(event)
        elif not text(event, "agentId"):
            yield from self._take_from_main_agent(kind, data)
        self.background_commands = self._calls.background_commands
        if kind != "result":
            self.note_background_work(
                has_replied=self.has_result,
                has_subagents=self._subagents > 0,
                has_slow_command=bool(self._calls.slow_shells),
            )

    def conclude(self, exit_code: int, stderr: str) -> Outcome | None:
        if not self.began:
            return self._error or failure_at_start(exit_code, stderr)
        self._read_transcript()
        if not self.has_result:
            return None
        return self._error or Outcome()

    def _take_from_main_agent(self, kind: str, data: object) -> Iterator[str]:
        if kind == "user.message":
            self.began = True
            self.conversation = self._announced  # Only now is there a conversation to continue.
        elif kind == "assistant.turn_start":
            self.has_result = False
            self._error = None
            self._provider_code = ""
        elif kind == "assistant.message":
            yield self._take_message(data)
        elif kind == "model.call_failure":
            self._provider_code = text(data, "errorCode")[:_MAX_NAME]
        elif kind == "assistant.turn_retry":
            yield f"Retrying after an API error: {self._provider_code or text(data, 'reason')}"
        elif kind == "session.error":
            self._error = session_error(data, self._provider_code)
        elif kind == "abort" and not self.has_result:
            self._error = Outcome(Failure.CRASH, "Copilot CLI was interrupted.")
        elif kind == "assistant.idle":
            # `result` comes only when every background command has ended, which a server never does.
            self.has_result = True

    def _take_message(self, message: object) -> str:
        said = text(message, "content")
        continues_last_message = number(message, "chunkIndex") > 0
        if continues_last_message:
            self.reply = (self.reply + said)[-MAX_REPLY:]
        else:
            self.reply = said
        return said

    def _take_result(self, result: object) -> None:
        self.has_result = True
        if self.began:
            self.conversation = text(result, "sessionId")
        if self._error is None and number(result, "exitCode"):
            self._error = Outcome(Failure.FAILED_TURN, "Copilot CLI reported a failure, and gave no reason.")

    def _close_call(self, result: object) -> None:
        call = self._calls.close(result)
        if call and text(result, "error", "code") == "denied":
            self.note_denial(call)

    def _read_transcript(self) -> None:
        folder = os.path.join(copilot_home(), "session-state", conversation_id(self.conversation))
        spending = Spending(os.path.join(folder, "events.jsonl"))
        self.tokens = spending.tokens_of_last_run
        self.cost = spending.dollars
