"""Tell, without a clock, whether one card comes from another: each counts the writes of every clone that led to it.

Two cards of which neither includes the other have diverged, as after a remote was put back from a backup and used.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

WriteCounts = Mapping[str, int]
"""By each clone's place."""

NO_WRITES: WriteCounts = MappingProxyType({})
_MOST_WRITES = 10**15


def includes(later: WriteCounts, earlier: WriteCounts) -> bool:
    return all(later.get(place, 0) >= count for place, count in earlier.items())


def with_more(counts: WriteCounts, place: str, more: int) -> WriteCounts:
    return {**counts, place: counts.get(place, 0) + more}


def write_counts_in(stored: dict[str, Any]) -> WriteCounts:
    """Raises TypeError for what loopctl did not write."""
    counts = stored.get("writes", {})
    if not isinstance(counts, dict):
        raise TypeError("writes")
    if not all(isinstance(count, int) and 0 < count < _MOST_WRITES for count in counts.values()):
        raise TypeError("writes")
    return counts
