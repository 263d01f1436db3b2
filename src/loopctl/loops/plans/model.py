"""A plan and its tasks, whatever file they came from. A detail that the plan doesn't give is None."""

from dataclasses import dataclass, field

from loopctl.loops.untrusted_values import first_line

Prose = str | list[str]
"""One text, or a list of points."""

_MAX_NAME_LENGTH = 80


@dataclass(frozen=True)
class Task:
    name: str
    objective: str
    is_complete: bool = False
    constraints: Prose | None = None
    success_criteria: Prose | None = None
    promise: str | None = None
    max_retries: int | None = None
    verify: str = ""
    """The command that checks this task, in place of the plan's."""
    key_order: tuple[str, ...] = field(default=(), compare=False)
    """The order in which the author gave our own keys, which a copy of the task keeps."""


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    """The tasks in the order that they run. At least one is open."""
    name: str | None = None
    objective: str | None = None
    constraints: Prose | None = None
    max_retries: int | None = None
    verify: str = ""
    setup: str = ""
    warnings: list[str] = field(default_factory=list)
    key_order: tuple[str, ...] = field(default=(), compare=False)


def task_name_from(text: str) -> str:
    return first_line(text)[:_MAX_NAME_LENGTH]


def plan_of_prompt(prompt: str) -> Plan:
    """Make a plan whose one task is the whole prompt."""
    objective = prompt.strip()
    return Plan([Task(task_name_from(objective), objective)])
