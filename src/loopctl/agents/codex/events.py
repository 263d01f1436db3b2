"""The events of `codex exec --json`."""

import re
import shlex
import time
from collections.abc import Iterator

from loopctl.agents.base import Failure, Turn
from loopctl.agents.json_fields import items, number, text, value
from loopctl.agents.shared.arguments import conversation_id
from loopctl.agents.shared.error_text import failure_in, reset_time_in
from loopctl.agents.shared.event_reader import EventReader, tool_line
from loopctl.agents.shared.permissions import describe_call
from loopctl.agents.shared.settings_files import codex_home, latest_match
from loopctl.agents.shared.transcripts import codex_tokens, last_codex_turn

_FAILED_COMMAND = re.compile(r"^Process exited with code [1-9]", re.MULTILINE)
# How the sandbox's refusal reads on Linux and on macOS.
_REFUSED_WRITE = re.compile(
    r"(?<![\w.])(/[^\n'\u2019:]{1,400})['\u2019]?: (?:Read-only file system|Operation not permitted)"
)


class CodexReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._outcome: Turn | None = None

    def take(self, kind: str, event: object) -> Iterator[str]:
        if kind == "thread.started":
            self.conversation = text(event, "thread_id")
        elif kind == "turn.started":
            self.began = True
        elif kind == "turn.completed":
            self._outcome, self.tokens = Turn(), codex_tokens(value(event, "usage"))
        elif kind == "turn.failed":
            self._outcome = _failed(text(event, "error", "message"))
        elif kind == "error":
            yield text(event, "message")
        elif kind == "item.started":
            yield _call_line(value(event, "item"))
        elif kind == "item.completed":
            yield from self._take_item(value(event, "item"))

    def outcome(self, exit_code: int, stderr: str) -> Turn | None:
        if self.began:
            self._read_transcript()
        elif "thread/resume failed" in stderr:
            return Turn(failure=Failure.LOST_CONVERSATION, detail=stderr.rpartition("thread/resume failed: ")[2])
        return self._outcome

    def _take_item(self, item: object) -> Iterator[str]:
        kind = text(item, "type")
        if kind == "agent_message":
            self.reply = text(item, "text")
            yield self.reply
        elif kind == "file_change":
            yield tool_line("edit", " ".join(text(change, "path") for change in items(item, "changes")))
        elif text(item, "status") in ("failed", "declined") and text(item, "command") and not number(item, "exit_code"):
            self.deny(describe_call("shell", _command_of(item)))  # It asked to leave the sandbox, and never ran.

    def _read_transcript(self) -> None:
        """The stream counts the whole conversation's tokens, and leaves out most commands that the sandbox stopped."""
        name = f"sessions/*/*/*/rollout-*{conversation_id(self.conversation)}*.jsonl"
        if not (path := latest_match(codex_home(), name)):
            return
        tokens = 0
        for payload in last_codex_turn(path):
            tokens = tokens or codex_tokens(value(payload, "turn_token_usage"))
            output = text(payload, "output")
            if _FAILED_COMMAND.search(output[:300]) and (refused := _REFUSED_WRITE.search(output[-4000:])):
                self.deny(describe_call("write", refused[1]))
        self.tokens = tokens


def _failed(message: str) -> Turn:
    status = re.search(r"\bstatus:? (\d{3})\b", message)
    failure = failure_in(message, int(status[1]) if status else 0)
    resets_at = reset_time_in(message, time.time()) if failure is Failure.USAGE_LIMIT else None
    return Turn(failure=failure, detail=message, resets_at=resets_at)


def _call_line(item: object) -> str:
    kind = text(item, "type")
    if kind == "command_execution":
        return tool_line("shell", _command_of(item))
    return tool_line(text(item, "server"), text(item, "tool")) if kind == "mcp_tool_call" else ""


def _command_of(item: object) -> str:
    """Without the `bash -lc` around it."""
    command = text(item, "command")[:4000]
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command
