"""Read a turn from Claude Code's `stream-json` events."""

import re
from collections.abc import Iterator

from loopctl.agents.base import UsageWindow
from loopctl.agents.claude.errors import api_error_in, failed_result
from loopctl.agents.claude.tokens import tokens_in, usage_in
from loopctl.agents.failure import Outcome
from loopctl.agents.json_fields import items, number, table, text, total, value
from loopctl.agents.shared.event_reader import EventReader
from loopctl.agents.shared.permissions import describe_call
from loopctl.agents.shared.progress_lines import shorten, subject_of, tool_line

_SUBAGENT_TASKS = ("local_agent", "local_workflow")
_MOVED_TO_BACKGROUND = re.compile(r"Command did not complete .{0,80}moved to the background \(ID: (?P<task>\w+)\)")
_USAGE_WINDOWS = {"five_hour": "five-hour", "seven_day": "weekly"}


class ClaudeReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._outcome: Outcome | None = None
        self._last_message: object = None
        self._resets_at: float | None = None
        self._last_message_id = ""
        self._tokens_in_results = 0
        self._open_calls: set[str] = set()
        self._has_replied = False
        self._has_subagents = False
        self._slow_commands: set[str] = set()
        self._reported_windows: dict[str, UsageWindow] = {}

    def take(self, kind: str, event: object) -> Iterator[str]:
        if kind == "system":
            yield from self._take_system(event)
        elif kind == "assistant":
            yield from self._take_message(event)
        elif kind == "rate_limit_event":
            self._take_limits(value(event, "rate_limit_info"))
        elif kind == "result":
            self._take_result(event)
        elif kind == "user":
            self._take_tool_results(items(event, "message", "content"))
        self.is_in_tool_call = bool(self._open_calls)
        self.note_background_work(
            has_replied=self._has_replied, has_subagents=self._has_subagents, has_slow_command=bool(self._slow_commands)
        )

    def conclude(self, exit_code: int, stderr: str) -> Outcome | None:
        if self._outcome is None and self.awaits_subagents:
            # Claude Code holds its result back until the last subagent has reported.
            return api_error_in(self._last_message) or Outcome()
        return self._outcome

    def _take_system(self, event: object) -> Iterator[str]:
        subtype = text(event, "subtype")
        if subtype == "init":
            self.began = True
            self.conversation = text(event, "session_id")
        elif subtype == "background_tasks_changed":
            self._take_background_tasks(items(event, "tasks"))
        elif subtype == "api_retry":
            yield f"Retrying after an API error: {text(event, 'error')}"
        elif subtype == "compact_boundary":
            yield "Compacted the conversation"

    def _take_background_tasks(self, tasks: list[object]) -> None:
        commands = [task for task in tasks if text(task, "task_type") not in _SUBAGENT_TASKS]
        self._has_subagents = len(commands) < len(tasks)
        self.background_commands = tuple(shorten(text(task, "description")) for task in commands)
        self._slow_commands &= {text(task, "task_id") for task in commands}

    def _take_tool_results(self, results: list[object]) -> None:
        for result in results:
            self._open_calls.discard(text(result, "tool_use_id"))
            if moved := _MOVED_TO_BACKGROUND.match(text(result, "content")):
                self._slow_commands.add(moved["task"])

    def _take_limits(self, limits: object) -> None:
        self._resets_at = _reset_time(limits)
        for key, name in _USAGE_WINDOWS.items():
            if window := table(limits, "unifiedWindows", key):
                self._reported_windows[key] = UsageWindow(
                    name, number(window, "utilization"), number(window, "resetsAt")
                )
        self.usage_windows = tuple(self._reported_windows.values())

    def _take_message(self, event: object) -> Iterator[str]:
        usage = usage_in(event)
        if usage.message_id != self._last_message_id:
            # This estimate serves a turn that is killed before its result.
            self._last_message_id = usage.message_id
            self.tokens += usage.tokens
        is_from_subagent = value(event, "parent_tool_use_id")
        if not is_from_subagent:
            # A background task can wake the agent after a result, which then isn't the last word.
            self._outcome = None
            self.has_result = False
            self._last_message = event
            blocks = items(event, "message", "content")
            self._has_replied = any(text(block, "type") == "text" for block in blocks)
            self.reply = "".join(text(block, "text") for block in blocks)
        for block in items(event, "message", "content"):
            if text(block, "type") == "tool_use":
                self._open_calls.add(text(block, "id"))
                yield tool_line(text(block, "name"), subject_of(value(block, "input")))
            else:
                yield text(block, "text")

    def _take_result(self, result: object) -> None:
        self.has_result = True
        self._has_replied = True
        self._tokens_in_results += _tokens_of(result)
        self.tokens = self._tokens_in_results
        self.cost = number(result, "total_cost_usd")
        self.reply = text(result, "result")
        for denial in items(result, "permission_denials"):
            self.note_denial(describe_call(text(denial, "tool_name"), subject_of(value(denial, "tool_input"))))
        if value(result, "is_error"):
            self._outcome = failed_result(result, self._last_message, self._resets_at)
        else:
            self._outcome = Outcome()


def _reset_time(limit: object) -> float | None:
    if text(limit, "status") != "rejected":
        return None
    return number(limit, "resetsAt") or None


def _tokens_of(result: object) -> int:
    # Unlike `usage`, this counts subagents and compaction.
    by_model = table(result, "model_usage_since_last_result").values()
    tokens = sum(total(usage, "inputTokens", "outputTokens", "cacheCreationInputTokens") for usage in by_model)
    return tokens or tokens_in(value(result, "usage"))
