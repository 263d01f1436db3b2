"""Tell what Copilot CLI's errors mean: GitHub's own, and those of a provider that the user brings."""

import re
import time
from datetime import UTC, datetime, timedelta

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.json_fields import number, text
from loopctl.agents.shared.error_text import reset_time_in
from loopctl.agents.shared.progress_lines import describe_exit
from loopctl.agents.shared.provider_errors import provider_error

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
_RESET_DATE = re.compile(r"reset on (?P<date>\w+ \d\d?, \d{4}) at ")
_TOO_MANY_REQUESTS = 429


def session_error(error: object, provider_code: str) -> Outcome:
    """`error` is a `session.error` event's data. `provider_code` is from the failed request that led to it."""
    kind = text(error, "errorType")
    code = text(error, "errorCode") or provider_code
    message = text(error, "message")
    if kind == "quota" and code == "quota_exceeded":
        return Outcome(Failure.USAGE_LIMIT, message, _start_of_next_month())
    if code == "integration_rate_limited":  # That limit is on all users of the CLI together.
        return Outcome(Failure.BUSY, message)
    if kind in _FAILURE_BY_TYPE:
        return Outcome(_FAILURE_BY_TYPE[kind], message)
    if kind == "rate_limit":
        return provider_error(message, status=_TOO_MANY_REQUESTS, code=code, resets_at=_reset_time(message))
    return provider_error(message, status=int(number(error, "statusCode")), code=code)


def failure_at_start(exit_code: int, stderr: str) -> Outcome | None:
    for wording, failure in _FAILURE_AT_START.items():
        if wording in stderr:
            return Outcome(failure, describe_exit(exit_code, stderr))
    return None


def _reset_time(message: str) -> float | None:
    """Read "reset in 3 hours" or "reset on April 20, 2026 at 2:00 AM", by way of the words that other agents use."""
    message = message.replace("in under a minute", "in 1 minute").replace("reset in", "try again in")
    message = _RESET_DATE.sub(r"try again at \g<date> ", message)
    return reset_time_in(message, time.time())


def _start_of_next_month() -> float:
    """Return when a plan's monthly allowance is renewed."""
    this_month = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return (this_month + timedelta(days=31)).replace(day=1).timestamp()
