"""The loop formats, and the only way to them. Hooks come through here, so each is imported only when needed."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loopctl.loops.model import Loop
    from loopctl.loops.plans.model import Plan
    from loopctl.repository import Repository


class Format:
    """Where to find a format's files in a checkout, and its `Loop` class in the `loop` module of its package."""

    def __init__(self, place: str, class_name: str) -> None:
        self.place = place
        self.class_name = class_name


FORMATS = {
    "tasks": Format(".claude/task-harness/sessions", "TasksLoop"),
    "phases": Format(".claude/loop", "PhasesLoop"),
    "ralph": Format(".claude/ralph-loop.local.md", "RalphLoop"),
}


def formats_in(checkout: str) -> list[str]:
    """Name the formats that may have a loop in this checkout, without importing any."""
    return [name for name in FORMATS if os.path.exists(os.path.join(checkout, FORMATS[name].place))]


def loop_class(format_name: str) -> type[Loop]:
    class_name = FORMATS[format_name].class_name
    # importlib.import_module would cost a hook the import of importlib.
    module = __import__(f"loopctl.loops.formats.{format_name}.loop", fromlist=[class_name])
    found: type[Loop] = getattr(module, class_name)
    return found


def excluded_folders() -> list[str]:
    """List the folders that `start` keeps out of `git status`, relative to a checkout."""
    return [folder for name in FORMATS for folder in loop_class(name).excluded_folders]


def earlier_documents(home: str, loop_id: str) -> str:
    """Return the folder in which an earlier loop of this name left its documents, if there is one."""
    for name in FORMATS:
        folder = loop_class(name).documents_folder(home, loop_id)
        if folder and os.path.lexists(folder):
            return folder
    return ""


def new_loop_from_plan(repo: Repository, name: str, plan: Plan) -> Loop:
    """Make, in memory only, a loop that works through a plan's tasks."""
    from loopctl.loops.formats.tasks.creation import new_loop

    return new_loop(repo, name, plan)


def new_loop_from_idea(repo: Repository, name: str, idea: str) -> Loop:
    """Make, in memory only, a loop that specifies an idea before it builds it."""
    from loopctl.loops.formats.phases.creation import new_loop

    return new_loop(repo, name, idea)
