"""The API errors that Claude Code records as assistant messages, in its events and its transcript alike."""

from loopctl.agents.failure import Failure, failure_for_status
from loopctl.agents.json_fields import items, number, text
from loopctl.agents.shared.transcripts import last_of_type

_CLAUDE_ERRORS = {
    "rate_limit": Failure.USAGE_LIMIT,
    "server_error": Failure.SERVER,
    "authentication_failed": Failure.ACCOUNT,
    "billing_error": Failure.ACCOUNT,
}


def claude_failure(record: object) -> Failure | None:
    """The API error that an assistant record stands for."""
    if not (error := text(record, "error")):
        return None
    if any(text(block, "text").startswith("Prompt is too long") for block in items(record, "message", "content")):
        return Failure.CONTEXT
    status = number(record, "api_error_status") or number(record, "apiErrorStatus")
    by_default = Failure.FAILED_TURN if status or error != "unknown" else Failure.SERVER
    return _CLAUDE_ERRORS.get(error) or failure_for_status(status) or by_default


def last_claude_failure(path: str) -> Failure | None:
    return claude_failure(last_of_type(path, "assistant"))
