"""What each step of a loop came to, for whoever reviews its work."""

from typing import NamedTuple

from loopctl.loops.discovery import LoopEntry
from loopctl.repository import Repository


class StepReport(NamedTuple):
    title: str
    """The task's own name, without its number."""
    is_complete: bool
    summary: str = ""
    """The agent's own words."""


def step_reports(repo: Repository, entry: LoopEntry) -> list[StepReport]:
    """List the loop's steps in order, those still to come included."""
    tasks = entry.loop.planned_tasks() if entry.loop else []
    return [StepReport(task.name, is_complete=not task.is_open) for task in tasks]
