"""Read failures from errors that come as prose. Only error events come here, never a reply."""

import re
import time

from loopctl.agents.failure import Failure, Outcome, failure_for_status
from loopctl.agents.json_fields import items, parse, text
from loopctl.agents.shared.error_phrases import MEANINGS, NO_ANSWER
from loopctl.agents.shared.reset_times import reset_time_in as reset_time_in

_MAX_SEARCHED = 4000


def outcome_of(message: str, status: int = 0) -> Outcome:
    """Return the failure, with the service's words and the end of a usage limit."""
    failure = failure_in(message, status)
    if failure is Failure.USAGE_LIMIT:
        return Outcome(failure, words_in(message), reset_time_in(message, time.time()))
    return Outcome(failure, words_in(message))


def failure_in(message: str, status: int = 0) -> Failure:
    """Go by the wording and then by the HTTP status, since one status stands for errors of many kinds."""
    if failure := failure_named_in(message):
        return failure
    if status == 429 and _names_a_time(message):
        return Failure.USAGE_LIMIT
    if failure := failure_for_status(status):
        return failure
    if not status and _has_any(NO_ANSWER, message):
        return Failure.SERVER
    return Failure.FAILED_TURN


def failure_named_in(message: str) -> Failure | None:
    """Return the failure that a known phrase in the message stands for."""
    for meaning in MEANINGS:
        if _has_any(meaning.phrases, message):
            if meaning.may_reset and _names_a_time(message):
                return Failure.USAGE_LIMIT
            return meaning.failure
    return None


def words_in(message: str) -> str:
    """Take the sentence out of an error that an agent passed on as the JSON that it got, at any depth."""
    while True:
        body = parse(message)
        if listed := items(body):
            body = listed[0]
        inner = text(body, "error", "message") or text(body, "detail")
        if not inner:
            return message
        message = inner


def _has_any(phrases: tuple[str, ...], message: str) -> bool:
    return re.search("|".join(phrases), message[:_MAX_SEARCHED], re.IGNORECASE) is not None


def _names_a_time(message: str) -> bool:
    return reset_time_in(message, time.time()) is not None
