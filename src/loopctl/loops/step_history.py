"""What each step of a loop came to, for whoever reviews its work.

The state file says which tasks there are and which are complete. The log of turns adds what each took.
"""

import re
from collections import Counter, defaultdict
from enum import StrEnum
from typing import NamedTuple

from loopctl.loops.discovery import LoopEntry
from loopctl.loops.history.at_a_glance import own_record
from loopctl.loops.history.present_step import read_present_step
from loopctl.loops.history.turn_log import LoggedTurn, read_turns
from loopctl.loops.model import ITERATION, Loop, Standing, Step
from loopctl.loops.planned_tasks import ListedTask
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository

_SUMMARY_IN_RECORD = re.compile(r"- (?P<title>(?:Build, step \d+ of \d+: |Specify: )?.*?): (?P<text>.*)")
_TASK_NUMBER = re.compile(r"- Task \d+ of \d+: ")
_NO_SUMMARY = "done"


class Outcome(StrEnum):
    """The values are printed, also in JSON."""

    DONE = "done"
    RAN = "ran"
    """An iteration that another followed."""
    RUNNING = "running"
    BLOCKED = "blocked"
    FAILED = "failed"
    UNFINISHED = "unfinished"
    TO_DO = "to do"
    SKIPPED = "skipped"
    REMOVED = "removed"
    """A task that had turns, and then was taken out of the plan."""


class StepReport(NamedTuple):
    title: str
    """The task's own name, without its number."""
    is_complete: bool
    summary: str = ""
    """The agent's own words, which may be several lines."""
    outcome: Outcome = Outcome.TO_DO
    number: int | None = None
    """A task's, as `--from-task` takes it."""
    step_id: str = ""
    is_current: bool = False
    is_of_review: bool = False
    turns: int = 0
    """Zero also where they are unknown, as are the amounts below. A task that ran again has those of both runs."""
    seconds: float = 0.0
    tokens: int = 0
    cost: float = 0.0
    agents: tuple[str, ...] = ()
    """Those that worked on it, in order."""


class StepName(NamedTuple):
    id: str
    title: str


def step_reports(repo: Repository, entry: LoopEntry) -> list[StepReport]:
    """List the loop's steps in order, those still to come included where they are known."""
    loop = entry.loop
    logged = _turns_by_step(repo, own_record(entry), loop)
    current = name_of(loop, loop.step()) if loop and loop.standing is not Standing.DONE else None
    tasks = _tasks_by_id(loop)

    reports = []
    for number, (step_id, task) in enumerate(tasks.items(), 1):
        report = _report(StepName(step_id, task.name), logged.pop(step_id, []), _outcome_in_state(task))
        reports.append(report._replace(number=number, is_of_review=task.is_of_review))
    for step_id, turns in logged.items():
        outcome = _outcome_in_log(step_id, turns, is_of_task=bool(tasks))
        reports.append(_report(StepName(step_id, turns[-1].title), turns, outcome))
    if current and not entry.finished and not tasks and current.id not in logged:
        reports.append(_report(current, [], Outcome.TO_DO))
    return [report._replace(is_current=current is not None and report.step_id == current.id) for report in reports]


def name_of(loop: Loop, step: Step) -> StepName:
    for step_id, task in _tasks_by_id(loop).items():
        if task.step_name == step.name:
            return StepName(step_id, task.name)
    return StepName(_id_of_iteration(step.title) if step.name == ITERATION else step.key, step.title)


def turns_from_summaries(record: Record, loop: Loop | None) -> list[LoggedTurn]:
    """Read the summaries of the last steps, which are all that the first release kept of them."""
    tasks = _tasks_by_id(loop)
    turns = []
    for line in record.progress.summaries:
        name, text = _read_summary(line, tasks)
        if name.id:
            turns.append(LoggedTurn(*name, began=0.0, completed=True, summary="" if text == _NO_SUMMARY else text))
    return turns


def _tasks_by_id(loop: Loop | None) -> dict[str, ListedTask]:
    """A task that came from no plan is known by its name, and by how many of that name stand before it."""
    tasks = {}
    seen: Counter[str] = Counter()
    for task in loop.listed_tasks() if loop else []:
        key = task.key or task.name
        seen[key] += 1
        tasks[f"{key} {seen[key]}"] = task
    return tasks


def _id_of_iteration(title: str) -> str:
    """The limit is left out, since it can be raised."""
    return title.partition("/")[0].lower()


def _read_summary(line: str, tasks: dict[str, ListedTask]) -> tuple[StepName, str]:
    if number := _TASK_NUMBER.match(line):
        rest = line[number.end() :]
        # A name may hold a colon itself, so the longest that fits is the one.
        fitting = [StepName(key, task.name) for key, task in tasks.items() if rest.startswith(f"{task.name}: ")]
        title = rest.partition(": ")[0]
        name = max(fitting, key=lambda name: len(name.title), default=StepName(title, title))
        return name, rest.removeprefix(f"{name.title}: ")
    if match := _SUMMARY_IN_RECORD.fullmatch(line):
        return StepName(line, match["title"]), match["text"]
    return StepName("", ""), ""


def _turns_by_step(repo: Repository, record: Record, loop: Loop | None) -> dict[str, list[LoggedTurn]]:
    turns = read_turns(repo, record) or turns_from_summaries(record, loop)
    present = read_present_step(repo, record)
    if present.turn_began and not any(turn.began == present.turn_began for turn in turns):
        turns.append(LoggedTurn(present.step_id, present.title, present.turn_began, agent=present.agent))
    by_step = defaultdict(list)
    for turn in turns:
        by_step[turn.step_id].append(turn)
    return dict(by_step)


def _outcome_in_state(task: ListedTask) -> Outcome:
    if task.is_complete:
        return Outcome.DONE
    return Outcome.SKIPPED if task.is_skipped else Outcome.TO_DO


def _outcome_in_log(step_id: str, turns: list[LoggedTurn], *, is_of_task: bool) -> Outcome:
    if turns[-1].completed:
        return Outcome.DONE
    if is_of_task:
        return Outcome.REMOVED
    return Outcome.RAN if step_id.startswith(ITERATION) else Outcome.UNFINISHED


def _report(name: StepName, turns: list[LoggedTurn], outcome: Outcome) -> StepReport:
    if outcome is Outcome.TO_DO and turns:
        outcome = Outcome.UNFINISHED
    # What an agent said of an earlier, failed turn is no summary of a finished step.
    speaking = [turn for turn in turns if turn.summary and (turn.completed or outcome is not Outcome.DONE)]
    return StepReport(
        title=name.title,
        is_complete=outcome is Outcome.DONE,
        summary=speaking[-1].summary if speaking else "",
        outcome=outcome,
        step_id=name.id,
        turns=sum(1 for turn in turns if turn.began),
        seconds=sum(turn.seconds for turn in turns),
        tokens=sum(turn.tokens for turn in turns),
        cost=sum(turn.cost for turn in turns),
        agents=_agents_of(turns),
    )


def _agents_of(turns: list[LoggedTurn]) -> tuple[str, ...]:
    """Leave out one that only ran into its limit, and so used no tokens and said nothing."""
    working = [turn for turn in turns if turn.tokens or turn.summary or turn is turns[-1]]
    return tuple(dict.fromkeys(turn.agent for turn in working if turn.agent))
