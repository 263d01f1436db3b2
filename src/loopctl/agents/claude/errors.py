"""Tell what Claude Code's errors mean, from its result events and from the messages that stand for API errors."""

import time
from datetime import datetime

from loopctl.agents.failure import Failure, Outcome, failure_for_status
from loopctl.agents.json_fields import items, number, text, value
from loopctl.agents.shared.error_text import failure_in, failure_named_in, reset_time_in

_STARTUP_FAILURES = {
    "worktree_resume_refused": Failure.LOST_CONVERSATION,
    # Claude Code says of these that a retry may succeed.
    "worktree_unverified": Failure.SERVER,
    "org_config_required_unavailable": Failure.SERVER,
    "remote_settings_required_unavailable": Failure.SERVER,
    "org_config_refused": Failure.ACCOUNT,
    "org_pin_mismatch": Failure.ACCOUNT,
    "org_signin_ended": Failure.ACCOUNT,
    "gateway_signin_required": Failure.ACCOUNT,
    "gateway_access_denied": Failure.ACCOUNT,
}
_TERMINAL_REASONS = {
    "prompt_too_long": Failure.CONTEXT,
    "blocking_limit": Failure.CONTEXT,
    "rapid_refill_breaker": Failure.CONTEXT,  # The context fills up again after each compaction.
    "max_turns": Failure.FAILED_TURN,
    "budget_exhausted": Failure.FAILED_TURN,
    "malformed_tool_use_exhausted": Failure.FAILED_TURN,
    "structured_output_retry_exhausted": Failure.FAILED_TURN,
}
# The values of a message's `api_error`, which only some errors have.
_CAUSES = {
    "no_credential": Failure.NO_LOGIN,
    "org_disabled_credential": Failure.ACCOUNT,
    "long_context_credits_required": Failure.ACCOUNT,
    "tool_history_mismatch": Failure.BAD_CONVERSATION,
    "image_too_large": Failure.BAD_CONVERSATION,
    "many_image_dimension_limit": Failure.BAD_CONVERSATION,
    "pdf_invalid": Failure.BAD_CONVERSATION,
    "pdf_too_large": Failure.BAD_CONVERSATION,
    "pdf_password_protected": Failure.BAD_CONVERSATION,
    "media_removed": Failure.FAILED_TURN,  # It has mended the conversation itself.
}
# The values of its `error`.
_CATEGORIES = {
    "overloaded": Failure.SERVER,
    "server_error": Failure.SERVER,
    "authentication_failed": Failure.ACCOUNT,
    "oauth_org_not_allowed": Failure.ACCOUNT,
    "cloud_credential_error": Failure.ACCOUNT,
    "account_on_hold": Failure.ACCOUNT,
    "verification_required": Failure.ACCOUNT,
    "billing_error": Failure.ACCOUNT,
    "model_not_found": Failure.REFUSED,
}
# Loops that run side by side can meet here, and the message's advice to sign in again is only for a lasting fault.
_LOGIN_IS_BEING_REFRESHED = "another Claude Code process is refreshing it"


def api_error_in(message: object) -> Outcome | None:
    """Return the API error that an assistant message stands for, in the event stream or in the transcript."""
    if not text(message, "error"):
        return None
    said = " ".join(text(block, "text") for block in items(message, "message", "content"))
    # A subscription's limit ends at its reset, even where the words are of the credits that could have extended it.
    if plan_resets_at := _plan_reset_time(message):
        return Outcome(Failure.USAGE_LIMIT, said, plan_resets_at)
    failure = _failure_of_message(message, said)
    if failure is Failure.USAGE_LIMIT:
        return Outcome(failure, said, reset_time_in(said, written_at(message)))
    return Outcome(failure, said)


def failed_result(result: object, last_message: object, resets_at: float | None) -> Outcome:
    """`resets_at` is what the stream last said of a subscription's limit."""
    detail = text(result, "result") or " ".join(_errors_in(result)) or text(result, "terminal_reason")
    if failure := _failure_named_by(result):
        return Outcome(failure, detail)
    error = api_error_in(last_message)
    if error is None:
        return Outcome(failure_for_status(number(result, "api_error_status")) or Failure.CRASH, detail)
    if error.failure is Failure.USAGE_LIMIT:
        return Outcome(error.failure, detail, resets_at or error.resets_at)
    return Outcome(error.failure, detail)


def _failure_named_by(result: object) -> Failure | None:
    startup_failure = text(result, "startup_failure_reason")
    if startup_failure.startswith("resume_"):
        return Failure.LOST_CONVERSATION
    if any(error.startswith("No conversation found") for error in _errors_in(result)):
        return Failure.LOST_CONVERSATION
    if startup_failure:
        return _STARTUP_FAILURES.get(startup_failure, Failure.REFUSED)
    return _TERMINAL_REASONS.get(text(result, "terminal_reason"))


def _failure_of_message(message: object, said: str) -> Failure:
    """Go from the most exact sign to the broadest."""
    cause = text(_field(message, "api_error", "apiError"))
    category = text(message, "error")
    status = number(_field(message, "api_error_status", "apiErrorStatus"))
    if _LOGIN_IS_BEING_REFRESHED in said:
        return Failure.BUSY
    if failure := _CAUSES.get(cause) or failure_named_in(said):
        return failure
    if cause == "usage_limit_reached":
        return Failure.USAGE_LIMIT
    if category == "rate_limit":  # It stands for every 429, a throttle as well as a limit.
        return failure_in(said, 429)
    if text(message, "message", "stop_reason") == "refusal":
        return Failure.BAD_CONVERSATION
    if failure := _CATEGORIES.get(category) or failure_for_status(status):
        return failure
    got_no_answer = category == "unknown" and not status
    return Failure.SERVER if got_no_answer else Failure.FAILED_TURN


def _plan_reset_time(message: object) -> float:
    if _field(message, "api_error", "apiError") != "usage_limit_reached":
        return 0
    return number(_field(message, "api_error_params", "apiErrorParams"), "rate_limit_info", "resetsAt")


def written_at(message: object) -> float:
    """Return the time from which "resets 3pm" counts, since a transcript may be read much later."""
    try:
        return datetime.fromisoformat(text(message, "timestamp")).timestamp()
    except ValueError:
        return time.time()


def _field(message: object, name_in_stream: str, name_in_transcript: str) -> object:
    return value(message, name_in_stream) or value(message, name_in_transcript)


def _errors_in(result: object) -> list[str]:
    return [text(error) for error in items(result, "errors")]
