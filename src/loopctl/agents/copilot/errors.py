"""Tell what Copilot CLI's errors mean: GitHub's own, and those of a provider that the user brings."""

import time
from datetime import UTC, datetime, timedelta

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.json_fields import number, text
from loopctl.agents.shared.error_text import failure_in, reset_time_in
from loopctl.agents.shared.progress_lines import describe_exit

_FAILURE_BY_CODE = {
    "integration_rate_limited": Failure.BUSY,  # That limit is on all users of the CLI together.
    "model_not_supported": Failure.REFUSED,
    "model_max_prompt_tokens_exceeded": Failure.CONTEXT,
}
_FAILURE_BY_TYPE = {
    "authentication": Failure.ACCOUNT,
    "authorization": Failure.ACCOUNT,
    "policy": Failure.ACCOUNT,
    "quota": Failure.ACCOUNT,
    "context_limit": Failure.CONTEXT,
}
_FAILURE_AT_START = {
    "No session, task, or name matched": Failure.LOST_CONVERSATION,
    "No authentication information found": Failure.NO_LOGIN,
}
_TOO_MANY_REQUESTS = 429


def session_error(error: object, provider_code: str) -> Outcome:
    """`error` is a `session.error` event's data. `provider_code` is from the failed request that led to it."""
    kind = text(error, "errorType")
    code = text(error, "errorCode") or provider_code
    message = text(error, "message")
    if kind == "quota" and code == "quota_exceeded":
        return Outcome(Failure.USAGE_LIMIT, message, _start_of_next_month())
    if kind == "rate_limit" and code.startswith("user_"):
        return Outcome(Failure.USAGE_LIMIT, message, _reset_time(message))
    if failure := _FAILURE_BY_CODE.get(code) or _FAILURE_BY_TYPE.get(kind):
        return Outcome(failure, message)
    if "Could not connect to" in message:
        return Outcome(Failure.SERVER, message)
    status = _TOO_MANY_REQUESTS if kind == "rate_limit" else int(number(error, "statusCode"))
    failure = failure_in(f"{code}: {_in_the_usual_words(message)}", status)
    return Outcome(failure, message, _reset_time(message) if failure is Failure.USAGE_LIMIT else None)


def failure_at_start(exit_code: int, stderr: str) -> Outcome | None:
    for wording, failure in _FAILURE_AT_START.items():
        if wording in stderr:
            return Outcome(failure, describe_exit(exit_code, stderr))
    return None


def _reset_time(message: str) -> float | None:
    return reset_time_in(_in_the_usual_words(message), time.time())


def _in_the_usual_words(message: str) -> str:
    """Reword "reset in 3 hours" and "reset on April 20, 2026 at 2:00 AM" as other services put them."""
    message = message.replace("in under a minute", "in 1 minute")
    return message.replace("reset in ", "reset after ").replace("reset on ", "reset at ")


def _start_of_next_month() -> float:
    """Return when a plan's monthly allowance is renewed."""
    this_month = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return (this_month + timedelta(days=31)).replace(day=1).timestamp()
