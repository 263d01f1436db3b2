"""What a family's reader returns."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from loopctl.loops.plans.editing.edits import Assignment, Splice
from loopctl.loops.plans.model import Plan

Edit = TypeVar("Edit", Assignment, Splice)


@dataclass(frozen=True)
class Reading(Generic[Edit]):
    plan: Plan
    ticks: list[list[Edit]]
    """For each of the plan's tasks, the edits that mark it as done."""
