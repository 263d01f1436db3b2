"""Where a resume found a loop and where the loop goes on, as facts for a report to word."""

from typing import NamedTuple


class TaskFailure(NamedTuple):
    task_number: int
    reason: str
    """It is empty where the task simply ran out of retries."""


class TaskPosition(NamedTuple):
    """A position in a list of tasks, which count from 1."""

    loop_id: str
    harness: str
    previous_status: str
    was_interrupted: bool
    failure: TaskFailure | None
    task_number: int
    task_name: str
    is_override: bool
    """Whether the user chose the task."""
    task_count: int
    completed_count: int
    was_queued: bool = False
    """The state file has no word for that, and says that the session is running."""
    has_task_left: bool = True


class PhasePosition(NamedTuple):
    """A position in phases and cycles. All but `next_step` is as the resume found it."""

    loop_id: str
    previous_status: str
    phase: str
    cycle: int
    max_cycles: int
    worktree: str
    branch: str
    pull_request: str
    tokens: int
    has_notes: bool
    next_step: str
    """The title of the step that runs first."""


class IterationPosition(NamedTuple):
    """A position in the repetitions of one prompt."""

    loop_id: str
    previous_status: str
    iteration: int
    max_iterations: int
    """0 stands for no limit."""
    promise: str
    worktree: str


Position = TaskPosition | PhasePosition | IterationPosition
