"""The loop formats. Hooks come through here, so each is imported only where its files are."""

from __future__ import annotations

import os

from loopctl.loops import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loopctl.loops.model import Loop

FORMATS = {
    "tasks": (places.TASK_SESSIONS, "loopctl.loops.formats.tasks.loop", "TasksLoop"),
    "phases": (places.PHASES_FOLDER, "loopctl.loops.formats.phases.loop", "PhasesLoop"),
    "ralph": (places.RALPH_FILE, "loopctl.loops.formats.ralph.loop", "RalphLoop"),
}
"""By name: the place of its files in a checkout, its module, and its class."""


def formats_in(checkout: str) -> list[str]:
    return [name for name, (place, _, _) in FORMATS.items() if os.path.exists(os.path.join(checkout, place))]


def loop_class(format_name: str) -> type[Loop]:
    _, module, name = FORMATS[format_name]
    found: type[Loop] = getattr(__import__(module, fromlist=[name]), name)
    return found
