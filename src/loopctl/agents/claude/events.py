"""Claude Code's `stream-json` events."""

from collections.abc import Iterator

from loopctl.agents.base import Failure, Turn
from loopctl.agents.claude.api_errors import claude_failure
from loopctl.agents.failure import failure_for_status
from loopctl.agents.json_fields import items, number, table, text, total, value
from loopctl.agents.shared.event_reader import EventReader, subject_of, tool_line
from loopctl.agents.shared.permissions import describe_call
from loopctl.agents.shared.transcripts import claude_tokens, claude_usage

_TERMINAL_REASONS = {
    "prompt_too_long": Failure.CONTEXT,
    "blocking_limit": Failure.CONTEXT,
    "max_turns": Failure.FAILED_TURN,
    "budget_exhausted": Failure.FAILED_TURN,
}


class ClaudeReader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._outcome: Turn | None = None
        self._api_failure: Failure | None = None
        self._resets_at: float | None = None
        self._last_message = ""
        self._reported_tokens = 0

    def take(self, kind: str, event: object) -> Iterator[str]:
        if kind == "system":
            yield from self._take_system(text(event, "subtype"), event)
        elif kind == "assistant":
            yield from self._take_message(event)
        elif kind == "rate_limit_event":
            limit = value(event, "rate_limit_info")
            self._resets_at = (number(limit, "resetsAt") or None) if text(limit, "status") == "rejected" else None
        elif kind == "result":
            self._take_result(event)

    def outcome(self, exit_code: int, stderr: str) -> Turn | None:
        return self._outcome

    def _take_system(self, subtype: str, event: object) -> Iterator[str]:
        if subtype == "init":
            self.began, self.conversation = True, text(event, "session_id")
        elif subtype == "api_retry":
            yield f"Retrying after an API error: {text(event, 'error')}"
        elif subtype == "compact_boundary":
            yield "Compacted the conversation"

    def _take_message(self, event: object) -> Iterator[str]:
        message, tokens = claude_usage(event)
        if message != self._last_message:  # An estimate, for a turn that is killed before its result.
            self._last_message, self.tokens = message, self.tokens + tokens
        if not value(event, "parent_tool_use_id"):
            # A background task can wake the agent after a result, which then isn't the last word.
            self._outcome, self._api_failure = None, claude_failure(event)
        for block in items(event, "message", "content"):
            is_call = text(block, "type") == "tool_use"
            yield tool_line(text(block, "name"), subject_of(value(block, "input"))) if is_call else text(block, "text")

    def _take_result(self, event: object) -> None:
        # Unlike `usage`, this counts subagents and compaction.
        models = table(event, "model_usage_since_last_result").values()
        tokens = sum(total(usage, "inputTokens", "outputTokens", "cacheCreationInputTokens") for usage in models)
        self.tokens = self._reported_tokens = self._reported_tokens + (tokens or claude_tokens(value(event, "usage")))
        self.cost = number(event, "total_cost_usd")
        self.reply = text(event, "result")
        for denial in items(event, "permission_denials"):
            self.deny(describe_call(text(denial, "tool_name"), subject_of(value(denial, "tool_input"))))
        if not value(event, "is_error"):
            self._outcome = Turn()
            return
        failure = self._failure_of(event)
        detail = self.reply or " ".join(map(text, items(event, "errors"))) or text(event, "terminal_reason")
        resets_at = self._resets_at if failure is Failure.USAGE_LIMIT else None
        self._outcome = Turn(failure=failure, detail=detail, resets_at=resets_at)

    def _failure_of(self, result: object) -> Failure:
        startup_failure = text(result, "startup_failure_reason")
        errors = map(text, items(result, "errors"))
        if startup_failure.startswith("resume_") or any(error.startswith("No conversation found") for error in errors):
            return Failure.LOST_CONVERSATION
        if startup_failure:
            return Failure.REFUSED
        return (
            _TERMINAL_REASONS.get(text(result, "terminal_reason"))
            or self._api_failure
            or failure_for_status(number(result, "api_error_status"))
            or Failure.CRASH
        )
