"""Codex and Gemini CLI report errors in prose. Only their error events come here, never a reply."""

import re
from datetime import datetime, timedelta

from loopctl.agents.failure import Failure, failure_for_status

# The first match counts: a rate limit's message may mention billing, and an empty account's a quota.
_WORDING = (
    (Failure.USAGE_LIMIT, r"usage limit|daily quota|exhausted your|resource.exhausted|(retry|try again) in \d"),
    (Failure.CONTEXT, r"context.(window|length)|token count.* exceeds|maximum length|input is too long"),
    (Failure.ACCOUNT, r"api.key|billing|out of credits|spend cap|(log|sign) ?in again|upgrade to plus"),
    (Failure.ACCOUNT, r"missing environment variable|unauthenticated|refresh token"),
    (Failure.USAGE_LIMIT, r"rate.limit"),
    (Failure.SERVER, r"high demand|at capacity|overloaded|disconnected|connection|timed out|fetch failed|stream"),
)

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CLOCK_TIME = re.compile(rf"again at (?:({'|'.join(_MONTHS)})\w* (\d\d?)\w*, (\d{{4}}),? )?(\d\d?):(\d\d)\s?([AP])M")
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|d|h|m|s)[a-z]*"
_DELAY = re.compile(rf"(?:again in|retry in|retry after|reset after) ((?:{_AMOUNT}[ ,]*)+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def failure_in(message: str, status: int = 0) -> Failure:
    """`status` is the HTTP status, where that is known."""
    by_wording = (failure for failure, wording in _WORDING if re.search(wording, message[:4000], re.IGNORECASE))
    return failure_for_status(status) or next(by_wording, Failure.FAILED_TURN)


def reset_time_in(message: str, now: float) -> float | None:
    """Reads "try again at 3:05 PM", the same with a date, and "retry in 1h 20m"."""
    if delay := _DELAY.search(message):
        return now + sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_AMOUNT, delay[1]))
    if not (clock := _CLOCK_TIME.search(message)):
        return None
    month, day, year, hour, minute, half = clock.groups()
    try:
        date = datetime(int(year), _MONTHS.index(month) + 1, int(day)) if month else datetime.fromtimestamp(now)
        moment = date.replace(hour=int(hour) % 12 + (12 if half == "P" else 0), minute=int(minute), second=0)
        # The seconds were cut off, so the limit may hold until that minute's end.
        return (moment.replace(microsecond=0) + timedelta(minutes=1)).timestamp()
    except (ValueError, OverflowError):
        return None
