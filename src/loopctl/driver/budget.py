"""The limits that a user sets on a run. They hold, across crashes too, until one is reached or new ones are given."""

import time

from loopctl.driver.ending import Stopped
from loopctl.loops.model import Stop
from loopctl.loops.record.transitions import Record


def left(record: Record, limit: str) -> float | None:
    """Return how much of a limit remains, or None if the user set no such limit."""
    if limit not in record.grants.limits:
        return None
    return record.grants.limits[limit] - _spent(record, limit)


def limit_reached(record: Record, *, further_cost: float = 0.0) -> str:
    """Name the first limit that is used up, or return "". `further_cost` is spent but not on record yet."""
    for limit, amount in record.grants.limits.items():
        spent = _spent(record, limit)
        if limit == "cost":
            spent += further_cost
        if spent >= amount:
            unit = "s" if limit == "duration" else ""
            return f"reached --max-{limit} {amount:.12g}{unit}"
    return ""


def stop_if_used_up(record: Record) -> None:
    if reason := limit_reached(record):
        raise Stopped(Stop.BUDGET, reason)


def stop_if_out_of_time(record: Record) -> None:
    """The duration is the one limit that is known to be reached in mid-turn."""
    seconds_left = left(record, "duration")
    if seconds_left is not None and seconds_left <= 0:
        stop_if_used_up(record)


def _spent(record: Record, limit: str) -> float:
    if limit == "duration":
        return time.time() - record.progress.spent["since"]
    return record.progress.spent.get(limit, 0)
