"""Hold back the changed files that would make a save too slow, or a night of saves too large.

A large file runs up a debt of its size each time that it is stored, and time pays that off. While the debt is high,
checkpoints keep the version that was stored last.
"""

import time

from loopctl.checkpoints.save.exclusions import MIB

CHANGES_TOO_OFTEN = "large and changes often, so automatic saves keep an earlier version"
TOO_LARGE_FOR_ROUTINE = "too large for an automatic save, though not for `loopctl checkpoint`"
WAITS_ITS_TURN = "too much changed at once, so a later save takes it"
TOO_LARGE = "larger than 2 GiB"

ROUTINE_BYTES = 128 * MIB
_LARGEST_FILE = 2048 * MIB
_LARGE_FILE = MIB // 4
_MOST_DEBT = 24 * MIB
_PAID_PER_SECOND = 20 * MIB / 3600


class Ration:
    """What one save may store. `stored` is an earlier `to_stored`, or anything else if the cache is damaged."""

    def __init__(self, stored: object, *, is_routine: bool) -> None:
        self.is_routine = is_routine
        self._now = time.time()
        self._debts = _debts_left(stored, self._now)

    def hold_back(self, sizes: dict[str, int]) -> dict[str, str]:
        """Take the sizes of the files that are to be read, and return those that must wait, with the reason."""
        held_back = {}
        total = 0
        for path in sorted(sizes, key=sizes.__getitem__):
            size = sizes[path]
            if why := self._why_held_back(path, size, total):
                held_back[path] = why
                continue
            total += size
            if self.is_routine and size >= _LARGE_FILE:
                self._debts[path] = self._debts.get(path, 0) + size
        return held_back

    def to_stored(self) -> dict[str, object]:
        return {"at": self._now, "debts": self._debts} if self._debts else {}

    def _why_held_back(self, path: str, size: int, total_so_far: int) -> str:
        if size > _LARGEST_FILE:
            return TOO_LARGE
        if not self.is_routine:
            return ""
        if size > ROUTINE_BYTES:
            return TOO_LARGE_FOR_ROUTINE
        if size >= _LARGE_FILE and self._debts.get(path, 0) >= _MOST_DEBT:
            return CHANGES_TOO_OFTEN
        if total_so_far + size > ROUTINE_BYTES:
            return WAITS_ITS_TURN
        return ""


def _debts_left(stored: object, now: float) -> dict[str, float]:
    """Pay off what the time since the last save allows. The files share that, so many grow no faster than one."""
    match stored:
        case {"at": int() | float() as then, "debts": dict() as debts}:
            owed = {path: debt for path, debt in debts.items() if isinstance(debt, int | float)}
        case _:
            return {}
    budget = max(now - then, 0) * _PAID_PER_SECOND
    left = {}
    # The smallest come first, so that what they don't need of their share goes to the others.
    for position, path in enumerate(sorted(owed, key=owed.__getitem__)):
        payment = min(owed[path], budget / (len(owed) - position))
        budget -= payment
        if payment < owed[path]:
            left[path] = owed[path] - payment
    return left
