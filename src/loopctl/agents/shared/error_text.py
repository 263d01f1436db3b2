"""Read failures and reset times from errors that come as prose. Only error events come here, never a reply."""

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
_MAX_SEARCHED = 4000

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DATE = rf"(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?)\w*, (?P<year>\d{{4}}),? "
_CLOCK_TIME = re.compile(rf"again at (?:{_DATE})?(?P<hour>\d\d?):(?P<minute>\d\d)\s?(?P<half>[AP]M)")

_AMOUNT_AND_UNIT = r"(\d{1,9}(?:\.\d+)?) ?(ms|d|h|m|s)[a-z]*"
_DELAY = re.compile(rf"(?:again in|retry in|retry after|reset after) (?P<delay>(?:{_AMOUNT_AND_UNIT}[ ,]*)+)")
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def failure_in(message: str, status: int = 0) -> Failure:
    """Go by the HTTP status where that is known and telling, and otherwise by the wording."""
    if failure := failure_for_status(status):
        return failure
    for failure, wording in _WORDING:
        if re.search(wording, message[:_MAX_SEARCHED], re.IGNORECASE):
            return failure
    return Failure.FAILED_TURN


def reset_time_in(message: str, now: float) -> float | None:
    """Read "try again at 3:05 PM", the same with a date, or "retry in 1h 20m"."""
    if found := _DELAY.search(message):
        return now + _seconds_in(found["delay"])
    if found := _CLOCK_TIME.search(message):
        try:
            # The seconds were cut off, so the limit may hold until that minute's end.
            return (_minute_named(found, now) + timedelta(minutes=1)).timestamp()
        except (ValueError, OverflowError):
            return None
    return None


def _seconds_in(delay: str) -> float:
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(_AMOUNT_AND_UNIT, delay))


def _minute_named(clock: re.Match[str], now: float) -> datetime:
    if clock["month"]:
        date = datetime(int(clock["year"]), _MONTHS.index(clock["month"]) + 1, int(clock["day"]))
    else:
        date = datetime.fromtimestamp(now)
    hour = int(clock["hour"]) % 12
    if clock["half"] == "PM":
        hour += 12
    return date.replace(hour=hour, minute=int(clock["minute"]), second=0, microsecond=0)
