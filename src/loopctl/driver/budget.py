"""The limits that a user sets on a run. They hold, across crashes too, until one is reached or new ones are given."""

import re
import time

from loopctl.errors import UsageError
from loopctl.loops.record import Record

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(text: str) -> float:
    """`90m`, `1h30m`; a bare number is minutes, as in a state file's `max_duration`."""
    compact = "".join(text.lower().split())
    if not re.fullmatch(r"(\d{1,9}(\.\d+)?[smhd])+|\d{1,9}(\.\d+)?", compact):
        raise UsageError(f"`{text}` is not a duration", "Write it like 45s, 90m or 1h30m.")
    return sum(float(amount) * _SECONDS[unit or "m"] for amount, unit in re.findall(r"([\d.]+)([smhd]?)", compact))


def start_budget(record: Record, limits: dict[str, float], *, restart_clock: bool) -> None:
    if limits:
        record.budget, record.spent = limits, {}
    if restart_clock or not record.spent.get("since"):
        record.spent["since"] = time.time()


def spend(record: Record, **amounts: float) -> None:
    for name, amount in amounts.items():
        record.spent[name] = record.spent.get(name, 0) + amount


def left(record: Record, name: str) -> float | None:
    if name not in record.budget:
        return None
    spent = time.time() - record.spent["since"] if name == "duration" else record.spent.get(name, 0)
    return record.budget[name] - spent


def limit_reached(record: Record) -> str:
    for name, limit in record.budget.items():
        if (left(record, name) or 0) <= 0:
            return f"reached --max-{name} {limit:.12g}{'s' if name == 'duration' else ''}"
    return ""
