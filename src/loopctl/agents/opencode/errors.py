"""Tell what OpenCode's errors mean."""

import time

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.json_fields import number, parse, text, value
from loopctl.agents.shared.provider_errors import provider_error

_FAILURE_BY_NAME = {
    "ContextOverflowError": Failure.CONTEXT,
    "ProviderAuthError": Failure.NO_LOGIN,
    "MessageAbortedError": Failure.CRASH,
}
_TOO_MANY_REQUESTS = 429


def session_error(error: object) -> Outcome:
    name = text(error, "name")
    data = value(error, "data")
    message = text(data, "message") or name
    if name in _FAILURE_BY_NAME:
        return Outcome(_FAILURE_BY_NAME[name], message)
    body = text(data, "responseBody")
    status = int(number(data, "statusCode"))
    outcome = provider_error(message, status=status, code=body, resets_at=_reset_time(parse(body)))
    if outcome.failure is Failure.FAILED_TURN and not status and value(data, "isRetryable") is True:
        return Outcome(Failure.SERVER, message)  # No answer came.
    return outcome


def long_wait(message: str, resets_at: float) -> Outcome:
    """OpenCode was told to try again much later. It doesn't say with which status, but the usual one is 429."""
    return provider_error(message, status=_TOO_MANY_REQUESTS, resets_at=resets_at)


def _reset_time(body: object) -> float | None:
    """Read the time that a ChatGPT plan gives."""
    if seconds := number(body, "error", "resets_in_seconds"):
        return time.time() + seconds
    return number(body, "error", "resets_at") or None
