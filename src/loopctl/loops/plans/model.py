"""A plan and its tasks, whatever file they came from. A detail that the plan doesn't give is None."""

from collections import Counter
from dataclasses import dataclass, field

from loopctl.loops.untrusted_values import first_line

Prose = str | list[str]
"""One text, or a list of points."""

PROMPT_FAMILY = "prompt"
"""The family of a file that is one prompt as a whole."""

_MAX_NAME_LENGTH = 80
_MAX_REASONS_SHOWN = 3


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
    id: str = ""
    """The plan's own ID, where its tool keeps that the same through edits. Numbering in Markdown is none."""
    key_order: tuple[str, ...] = field(default=(), compare=False)
    """The order in which the author gave our own keys, which a copy of the task keeps."""


@dataclass(frozen=True)
class PassedOver:
    """A box or an item that was not taken as a task."""

    text: str
    why: str
    """A few words, such as `deferred` or `under "Out of scope"`."""


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    """The tasks in the order that they run, with those that are done among them."""
    name: str | None = None
    objective: str | None = None
    constraints: Prose | None = None
    max_retries: int | None = None
    verify: str = ""
    setup: str = ""
    family: str = ""
    """The kind of plan, as people call it."""
    title: str = ""
    """The plan's heading, or the name of its project."""
    success_criteria: Prose | None = None
    passed_over: list[PassedOver] = field(default_factory=list)
    companions: tuple[str, ...] = ()
    """What the family's tool keeps for an agent to read, relative to the plan's folder. These need not exist."""
    can_tick: bool = False
    """Whether the file has a way to say that a task is done."""
    warnings: list[str] = field(default_factory=list)
    key_order: tuple[str, ...] = field(default=(), compare=False)


def task_name_from(text: str) -> str:
    return first_line(text)[:_MAX_NAME_LENGTH]


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(text for text in texts if text)


def passed_over_in_short(items: list[PassedOver]) -> str:
    """Count the items by their commonest reasons, as in `2 deferred, 1 under "Future"`."""
    counts = Counter(item.why for item in items).most_common(_MAX_REASONS_SHOWN)
    parts = [f"{count} {why}" for why, count in counts]
    others = len(items) - sum(count for _, count in counts)
    if others:
        parts.append(f"{others} more")
    return ", ".join(parts)


def plan_of_prompt(prompt: str) -> Plan:
    """Make a plan whose one task is the whole prompt."""
    objective = prompt.strip()
    return Plan([Task(task_name_from(objective), objective)])
