"""A loop's tasks as they relate to its plan, and what became of them when the plan was read again."""

from enum import Enum, auto
from typing import NamedTuple


class PlannedTask(NamedTuple):
    """One of a loop's tasks that came from its plan."""

    step_name: str
    key: str
    """It stays the same when the task is reworded or moved."""
    digest: str
    """Of the task as the plan last had it."""
    id: str
    name: str
    objective: str
    is_open: bool
    is_done_as_worded: bool
    """Whether it may be ticked: it is complete, and the plan has not asked for more since."""


class ListedTask(NamedTuple):
    """Any of a loop's tasks, as a review lists it."""

    step_name: str
    key: str
    """That of its `PlannedTask`, or empty if it came from no plan."""
    name: str
    is_complete: bool
    is_skipped: bool
    is_of_review: bool = False
    """`--review` added it, so it is no part of what the user asked for."""


class Moment(Enum):
    """Where the current task stands when the plan is read."""

    BETWEEN_TASKS = auto()
    UNDER_WAY = auto()
    """No other task goes before it, but it may be reworded, ticked or removed."""
    FINISHING = auto()
    """It is about to be recorded as complete, whatever the plan says of it now."""


class Change(Enum):
    ADDED = auto()
    REWORDED = auto()
    TICKED = auto()
    REMOVED = auto()
    REWORDED_TOO_LATE = auto()
    """The task was finished by then."""
    ASKS_MORE_TOO_LATE = auto()
    PASSED_OVER = auto()
    REORDERED = auto()
    GOAL = auto()


class PlanChange(NamedTuple):
    kind: Change
    task_name: str = ""
