"""Read tokens and API errors from Claude Code's assistant messages, which its events and its transcript share."""

from loopctl.agents.failure import Failure, failure_for_status
from loopctl.agents.json_fields import items, number, text, total, value
from loopctl.agents.shared.transcripts import Usage, last_of_type

_ERRORS = {
    "rate_limit": Failure.USAGE_LIMIT,
    "server_error": Failure.SERVER,
    "authentication_failed": Failure.ACCOUNT,
    "billing_error": Failure.ACCOUNT,
}


def usage_in(entry: object) -> Usage:
    return Usage(text(entry, "message", "id"), tokens_in(value(entry, "message", "usage")))


def tokens_in(usage: object) -> int:
    return total(usage, "input_tokens", "output_tokens", "cache_creation_input_tokens")


def api_failure_in(entry: object) -> Failure | None:
    """Return the API error that an assistant message stands for, if it stands for one."""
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


def last_api_failure(transcript_path: str) -> Failure | None:
    return api_failure_in(last_of_type(transcript_path, "assistant"))
