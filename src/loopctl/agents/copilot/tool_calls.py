"""Follow Copilot CLI's tool calls to their results, which name them only by id, and on into the background."""

import re

from loopctl.agents.json_fields import text, value
from loopctl.agents.shared.permissions import describe_call, parse_call
from loopctl.agents.shared.progress_lines import shorten, subject_of, tool_line

# A shell's state is told only in the last line of a tool's result.
_RUNS_ON = re.compile(
    r"<command (?:started in background )?with shellId: (?P<id>[^\s>]+)(?:>|(?P<overran> is still running.*))$"
)
_HAS_ENDED = re.compile(r"<(?:command with id|shellId): (?P<id>\S+) (?:stopped|completed).*$")
_END_OF_RESULT = 500
_MAX_REMEMBERED = 100
_MAX_NAME = 200


class ToolCalls:
    def __init__(self) -> None:
        self._open: dict[str, str] = {}
        self._command_by_shell: dict[str, str] = {}
        self.slow_shells: set[str] = set()
        """Those that the model meant to wait for. Copilot CLI moves one to the background after 30 s."""

    @property
    def background_commands(self) -> tuple[str, ...]:
        return tuple(self._command_by_shell.values())

    def open(self, call: object) -> str:
        """Return the call's progress line."""
        tool = text(call, "toolName")[:_MAX_NAME]
        subject = subject_of(value(call, "arguments"))
        if len(self._open) < _MAX_REMEMBERED:
            self._open[_call_id(call)] = describe_call(tool, subject)
        return tool_line(tool, subject)

    def close(self, result: object) -> str:
        """Return the call as `describe_call` writes it, or nothing if it isn't known."""
        call = self._open.pop(_call_id(result), "")
        tool, command = parse_call(call)
        said = text(result, "result", "content")[-_END_OF_RESULT:]
        if ended := _HAS_ENDED.search(said):
            self.note_shell_ended(ended["id"])
        elif tool == "bash" and (running := _RUNS_ON.search(said)) and len(self._command_by_shell) < _MAX_REMEMBERED:
            self._command_by_shell[running["id"]] = shorten(command)
            if running["overran"]:
                self.slow_shells.add(running["id"])
        return call

    def note_shell_ended(self, shell_id: str) -> None:
        self._command_by_shell.pop(shell_id, None)
        self.slow_shells.discard(shell_id)


def _call_id(data: object) -> str:
    return text(data, "toolCallId")[:_MAX_NAME]
