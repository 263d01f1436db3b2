"""Tell what Claude Code's errors mean, from its result events and from the messages that stand for API errors."""

from loopctl.agents.failure import Failure, Outcome, failure_for_status
from loopctl.agents.json_fields import items, number, text

_TERMINAL_REASONS = {
    "prompt_too_long": Failure.CONTEXT,
    "blocking_limit": Failure.CONTEXT,
    "max_turns": Failure.FAILED_TURN,
    "budget_exhausted": Failure.FAILED_TURN,
}
_ERRORS = {
    "rate_limit": Failure.USAGE_LIMIT,
    "server_error": Failure.SERVER,
    "authentication_failed": Failure.ACCOUNT,
    "billing_error": Failure.ACCOUNT,
}


def api_error_in(message: object) -> Outcome | None:
    """Return the API error that an assistant message stands for, in the event stream or in the transcript."""
    failure = _failure_of_message(message)
    if failure is None:
        return None
    return Outcome(failure, " ".join(text(block, "text") for block in items(message, "message", "content")))


def failed_result(result: object, last_message: object, resets_at: float | None) -> Outcome:
    """`resets_at` is what the stream last said of a subscription's limit."""
    failure = _failure_of_result(result, last_message)
    detail = text(result, "result") or " ".join(_errors_in(result)) or text(result, "terminal_reason")
    if failure is Failure.USAGE_LIMIT:
        return Outcome(failure, detail, resets_at)
    return Outcome(failure, detail)


def _failure_of_result(result: object, last_message: object) -> Failure:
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
    return _failure_of_message(last_message) or failure_for_status(number(result, "api_error_status")) or Failure.CRASH


def _failure_of_message(entry: object) -> Failure | None:
    error = text(entry, "error")
    if not error:
        return None
    if any(text(block, "text").startswith("Prompt is too long") for block in items(entry, "message", "content")):
        return Failure.CONTEXT
    if error in _ERRORS:
        return _ERRORS[error]
    status = number(entry, "api_error_status") or number(entry, "apiErrorStatus")
    if failure := failure_for_status(status):
        return failure
    got_no_answer = error == "unknown" and not status
    return Failure.SERVER if got_no_answer else Failure.FAILED_TURN


def _errors_in(result: object) -> list[str]:
    return [text(error) for error in items(result, "errors")]
