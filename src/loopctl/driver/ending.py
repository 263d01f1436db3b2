"""How a run ends: why the driver lets go of its loop, and the reason in words."""

from typing import NamedTuple

from loopctl.loops.model import Loop, Standing, Stop

_IN_WORDS = {Stop.BUDGET: "at a limit", Stop.LIMITED: "held up", Stop.APPROVAL: "waiting for you"}
"""The other stored values are plain words already."""


class Ending(NamedTuple):
    why: Stop
    reason: str = ""

    def __str__(self) -> str:
        why = _IN_WORDS.get(self.why, str(self.why))
        if not self.reason:
            return why
        if self.reason.startswith(why):
            return self.reason
        return f"{why}: {self.reason}"


class Stopped(Exception):
    """Raised wherever the driver finds that its loop goes no further. Whoever catches it releases the loop."""

    def __init__(self, why: Stop, reason: str = "") -> None:
        self.ending = Ending(why, reason)
        super().__init__(str(self.ending))


def stop_unless_active(loop: Loop) -> None:
    if loop.standing is not Standing.ACTIVE:
        raise Stopped(Stop(loop.standing), loop.reason)
