"""How a run ends: why the driver lets go of its loop, and the reason in words."""

from typing import NamedTuple

from loopctl.loops.model import Loop, Standing, Stop


class Ending(NamedTuple):
    why: Stop
    reason: str = ""

    def __str__(self) -> str:
        if not self.reason:
            return str(self.why)
        if self.reason.startswith(self.why):
            return self.reason
        return f"{self.why}: {self.reason}"


class Stopped(Exception):
    """Raised wherever the driver finds that its loop goes no further. Whoever catches it releases the loop."""

    def __init__(self, why: Stop, reason: str = "") -> None:
        self.ending = Ending(why, reason)
        super().__init__(str(self.ending))


def stop_unless_active(loop: Loop) -> None:
    if loop.standing is not Standing.ACTIVE:
        raise Stopped(Stop(loop.standing), loop.reason)
