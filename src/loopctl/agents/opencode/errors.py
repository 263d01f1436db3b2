"""Tell what OpenCode's errors mean: those of its own service, and those of any provider that it passes on."""

import time

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.json_fields import number, parse, text, value
from loopctl.agents.shared.error_text import failure_named_in, outcome_of

_FAILURE_BY_NAME = {
    "ContextOverflowError": Failure.CONTEXT,
    "ProviderAuthError": Failure.NO_LOGIN,
    "MessageAbortedError": Failure.CRASH,
}
_OWN_LIMITS = ("FreeUsageLimitError", "GoUsageLimitError")


def session_error(error: object) -> Outcome:
    name = text(error, "name")
    data = value(error, "data")
    message = text(data, "message") or name
    if name in _FAILURE_BY_NAME:
        return Outcome(_FAILURE_BY_NAME[name], message)
    body = text(data, "responseBody")
    status = int(number(data, "statusCode"))
    outcome = outcome_of(message, status)
    if any(limit in body for limit in _OWN_LIMITS):
        outcome = outcome._replace(failure=Failure.USAGE_LIMIT)
    elif not failure_named_in(message) and (named_in_body := failure_named_in(body)):
        outcome = outcome._replace(failure=named_in_body)
    if outcome.failure is Failure.USAGE_LIMIT:
        return outcome._replace(resets_at=_reset_time(parse(body)) or outcome.resets_at)
    return outcome


def long_wait(message: str, resets_at: float) -> Outcome:
    """OpenCode was told to try again much later. That is a usage limit, unless waiting can't help."""
    if failure_named_in(message) is Failure.CONTEXT:
        return Outcome(Failure.CONTEXT, message)
    return Outcome(Failure.USAGE_LIMIT, message, resets_at or None)


def missing_model(provider: str, model: str, *, has_provider: bool) -> Outcome:
    """OpenCode offers only the providers that it has credentials for."""
    if has_provider:
        return Outcome(Failure.REFUSED, f"OpenCode has no model {provider}/{model}.")
    return Outcome(Failure.NO_LOGIN, f"OpenCode has no credentials for the provider {provider}, or doesn't know it.")


def _reset_time(body: object) -> float | None:
    """Read the time that a ChatGPT plan gives."""
    if seconds := number(body, "error", "resets_in_seconds"):
        return time.time() + seconds
    return number(body, "error", "resets_at") or None
