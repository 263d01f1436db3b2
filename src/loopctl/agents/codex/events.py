"""Read a turn from the events of `codex exec --json`."""

import shlex
from collections.abc import Iterator

from loopctl.agents.codex.errors import failed_turn
from loopctl.agents.codex.transcript import LastTurn, find_transcript, tokens_in
from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.json_fields import items, number, text, value
from loopctl.agents.shared.event_reader import EventReader
from loopctl.agents.shared.permissions import describe_call
from loopctl.agents.shared.progress_lines import tool_line

_RESUME_FAILED = "thread/resume failed"
_MAX_COMMAND = 4000


class CodexReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._outcome: Outcome | None = None

    def take(self, kind: str, event: object) -> Iterator[str]:
        if kind == "thread.started":
            self.conversation = text(event, "thread_id")
        elif kind == "turn.started":
            self.began = True
            self._outcome = None
        elif kind == "turn.completed":
            self._outcome = Outcome()
            self.tokens = tokens_in(value(event, "usage"))
        elif kind == "turn.failed":
            self._outcome = failed_turn(text(event, "error", "message"))
        elif kind == "error":
            yield text(event, "message")
        elif kind == "item.started":
            yield _call_line(value(event, "item"))
        elif kind == "item.completed":
            yield from self._take_completed(value(event, "item"))
        self.has_result = self._outcome is not None

    def conclude(self, exit_code: int, stderr: str) -> Outcome | None:
        if self.began:
            self._read_transcript()
        elif _RESUME_FAILED in stderr:
            _, _, cause = stderr.rpartition(f"{_RESUME_FAILED}: ")
            return Outcome(Failure.LOST_CONVERSATION, cause)
        return self._outcome

    def _take_completed(self, item: object) -> Iterator[str]:
        kind = text(item, "type")
        if kind == "agent_message":
            self.reply = text(item, "text")
            yield self.reply
        elif kind == "file_change":
            paths = [text(change, "path") for change in items(item, "changes")]
            yield tool_line("edit", " ".join(paths))
        elif _asked_to_leave_the_sandbox(item):
            self.note_denial(describe_call("shell", _command_of(item)))

    def _read_transcript(self) -> None:
        """Correct the stream, which counts the whole conversation's tokens and omits most of the sandbox's refusals."""
        path = find_transcript(self.conversation)
        if not path:
            return
        turn = LastTurn(path)
        self.tokens = turn.tokens
        for refused in turn.refused_writes:
            self.note_denial(describe_call("write", refused))


def _asked_to_leave_the_sandbox(item: object) -> bool:
    """Tell a command that never ran, and so has no exit code, from one that failed."""
    did_not_succeed = text(item, "status") in ("failed", "declined")
    return did_not_succeed and bool(text(item, "command")) and not number(item, "exit_code")


def _call_line(item: object) -> str:
    kind = text(item, "type")
    if kind == "command_execution":
        return tool_line("shell", _command_of(item))
    if kind == "mcp_tool_call":
        return tool_line(text(item, "server"), text(item, "tool"))
    return ""


def _command_of(item: object) -> str:
    """Return the item's command without the `bash -lc` around it."""
    command = text(item, "command")[:_MAX_COMMAND]
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    match words:
        case [_shell, "-c" | "-lc", script]:
            return script
    return command
