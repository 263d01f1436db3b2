"""Read from an error's prose when a limit ends."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_SECONDS_IN = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_SECONDS_IN |= {"h": 3600, "hour": 3600, "d": 86400, "day": 86400}
_AMOUNT_AND_UNIT = rf"(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(_SECONDS_IN)})s?(?![a-z])"
_DELAY = re.compile(rf"(?:again in|[Rr]etry in|[Rr]etry after|resets? after) (?P<delay>(?:{_AMOUNT_AND_UNIT}[ ,]*)+)")

_UTC_TIME = re.compile(r"(?:regain access on|resets) (?P<date>\d{4}-\d\d-\d\d) (?:at )?(?P<time>\d\d:\d\d) UTC")

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_CLOCK_TIME = re.compile(
    r"(?P<lead>again at|resets?(?: at)?) "
    rf"(?:(?P<weekday>{'|'.join(_WEEKDAYS)}) )?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?)[a-z]*,? (?:(?P<year>\d{{4}}),? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s?(?P<half>[AP]M|[ap]m)"
    r"(?: \((?P<zone>[\w/+-]{1,60})\))?"
)
# A limit can outlast its time by a little, and that must not be taken for the same time tomorrow.
_JUST_PAST = timedelta(hours=1)


def reset_time_in(message: str, now: float) -> float | None:
    """Read "retry in 1h 20m", "try again at 3:05 PM", "resets Jan 2, 3pm (Europe/Paris)" or a date and time in UTC."""
    try:
        if found := _DELAY.search(message):
            return now + _seconds_in(found["delay"])
        if found := _UTC_TIME.search(message):
            return datetime.fromisoformat(f"{found['date']}T{found['time']}Z").timestamp()
        if found := _CLOCK_TIME.search(message):
            # The seconds were cut off, so the limit may hold until that minute's end.
            return _minute_named(found, now).timestamp() + 60
    except (ValueError, OverflowError, KeyError, OSError):
        pass  # There is no such date, or this machine doesn't know the time zone.
    return None


def _seconds_in(delay: str) -> float:
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(_AMOUNT_AND_UNIT, delay))


def _minute_named(clock: re.Match[str], now: float) -> datetime:
    """A time without a zone is local, and one without a full date is the next that fits."""
    present = datetime.fromtimestamp(now, ZoneInfo(clock["zone"]) if clock["zone"] else None)
    earliest = present - _JUST_PAST
    if clock["month"]:
        month, day = _MONTHS.index(clock["month"]) + 1, int(clock["day"])
        named = _on_day(present.replace(int(clock["year"] or earliest.year), month, day), clock)
        if not clock["year"] and month < earliest.month:
            return named.replace(year=named.year + 1)
        return named
    if clock["lead"] == "again at":  # Codex gives a date for any day but today.
        return _on_day(present, clock)
    named = _on_day(earliest, clock)
    while named < earliest or clock["weekday"] not in (None, _WEEKDAYS[named.weekday()]):
        named += timedelta(days=1)
    return named


def _on_day(day: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"]) % 12
    if clock["half"].lower() == "pm":
        hour += 12
    return day.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
