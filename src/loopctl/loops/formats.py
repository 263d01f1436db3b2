"""The loop formats."""

from loopctl.loops.model import Loop
from loopctl.loops.phases.loop import PhasesLoop
from loopctl.loops.ralph import RalphLoop
from loopctl.loops.tasks import TasksLoop

FORMATS: dict[str, type[Loop]] = {kind.format: kind for kind in (TasksLoop, PhasesLoop, RalphLoop)}
