"""Read a turn from Claude Code's `stream-json` events."""

from collections.abc import Iterator

from loopctl.agents.claude.tokens_and_errors import api_failure_in, tokens_in, usage_in
from loopctl.agents.failure import Failure, failure_for_status
from loopctl.agents.json_fields import items, number, table, text, total, value
from loopctl.agents.shared.event_reader import EventReader, Outcome
from loopctl.agents.shared.permissions import describe_call
from loopctl.agents.shared.progress_lines import subject_of, tool_line

_TERMINAL_REASONS = {
    "prompt_too_long": Failure.CONTEXT,
    "blocking_limit": Failure.CONTEXT,
    "max_turns": Failure.FAILED_TURN,
    "budget_exhausted": Failure.FAILED_TURN,
}


class ClaudeReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._outcome: Outcome | None = None
        self._api_failure: Failure | None = None
        self._resets_at: float | None = None
        self._last_message_id = ""
        self._tokens_in_results = 0

    def take(self, kind: str, event: object) -> Iterator[str]:
        if kind == "system":
            yield from self._take_system(event)
        elif kind == "assistant":
            yield from self._take_message(event)
        elif kind == "rate_limit_event":
            self._resets_at = _reset_time(value(event, "rate_limit_info"))
        elif kind == "result":
            self._take_result(event)

    def conclude(self, exit_code: int, stderr: str) -> Outcome | None:
        return self._outcome

    def _take_system(self, event: object) -> Iterator[str]:
        subtype = text(event, "subtype")
        if subtype == "init":
            self.began = True
            self.conversation = text(event, "session_id")
        elif subtype == "api_retry":
            yield f"Retrying after an API error: {text(event, 'error')}"
        elif subtype == "compact_boundary":
            yield "Compacted the conversation"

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
            self._api_failure = api_failure_in(event)
        for block in items(event, "message", "content"):
            if text(block, "type") == "tool_use":
                yield tool_line(text(block, "name"), subject_of(value(block, "input")))
            else:
                yield text(block, "text")

    def _take_result(self, result: object) -> None:
        self._tokens_in_results += _tokens_of(result)
        self.tokens = self._tokens_in_results
        self.cost = number(result, "total_cost_usd")
        self.reply = text(result, "result")
        for denial in items(result, "permission_denials"):
            self.note_denial(describe_call(text(denial, "tool_name"), subject_of(value(denial, "tool_input"))))
        if value(result, "is_error"):
            self._outcome = self._failed(result)
        else:
            self._outcome = Outcome()

    def _failed(self, result: object) -> Outcome:
        failure = self._failure_of(result)
        detail = self.reply or " ".join(_errors_in(result)) or text(result, "terminal_reason")
        if failure is Failure.USAGE_LIMIT:
            return Outcome(failure, detail, self._resets_at)
        return Outcome(failure, detail)

    def _failure_of(self, result: object) -> Failure:
        startup_failure = text(result, "startup_failure_reason")
        if startup_failure.startswith("resume_"):
            return Failure.LOST_CONVERSATION
        if any(error.startswith("No conversation found") for error in _errors_in(result)):
            return Failure.LOST_CONVERSATION
        if startup_failure:
            return Failure.REFUSED
        terminal_reason = text(result, "terminal_reason")
        if terminal_reason in _TERMINAL_REASONS:
            return _TERMINAL_REASONS[terminal_reason]
        if self._api_failure:
            return self._api_failure
        return failure_for_status(number(result, "api_error_status")) or Failure.CRASH


def _reset_time(limit: object) -> float | None:
    if text(limit, "status") != "rejected":
        return None
    return number(limit, "resetsAt") or None


def _tokens_of(result: object) -> int:
    # Unlike `usage`, this counts subagents and compaction.
    by_model = table(result, "model_usage_since_last_result").values()
    tokens = sum(total(usage, "inputTokens", "outputTokens", "cacheCreationInputTokens") for usage in by_model)
    return tokens or tokens_in(value(result, "usage"))


def _errors_in(result: object) -> list[str]:
    return [text(error) for error in items(result, "errors")]
