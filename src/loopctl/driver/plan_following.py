"""Take the user's edits to the plan into a loop: between its tasks, and when it is resumed."""

from typing import NamedTuple

from loopctl.driver import events
from loopctl.driver.run import Run
from loopctl.errors import BadFileError
from loopctl.loops.live_plan import commands
from loopctl.loops.live_plan.copies import Copy, keep_copy
from loopctl.loops.live_plan.matching import match_tasks
from loopctl.loops.live_plan.reading import Reading, read_again
from loopctl.loops.locked_editing import reread
from loopctl.loops.model import Loop
from loopctl.loops.planned_tasks import Change
from loopctl.loops.record.parts import Grants
from loopctl.loops.record.transitions import Record


class Followed(NamedTuple):
    grants: Grants
    news: tuple[events.Event, ...] = ()
    has_new_task: bool = False
    left_current_task: bool = False
    """The task under way is no longer the next, so its conversation and its feedback are not for the next turn."""


def follow_between_tasks(run: Run, *, keep_current: bool) -> None:
    """`keep_current` is for a task that is about to be recorded as complete, whatever the plan says of it now."""
    reading, news = read_plan_of(reread(run.repo, run.record), run.record, typed=False)
    if reading:
        with run.edit() as (loop, record):
            followed = follow(loop, record, reading, keep_current=keep_current)
            remember(loop, record, reading, followed)
        news = followed.news
    for event in news:
        if isinstance(event, events.PlanChanged):
            run.emit(event)
        else:
            run.emit_once(event)


def read_plan_of(loop: Loop, record: Record, *, typed: bool) -> tuple[Reading | None, tuple[events.Event, ...]]:
    """Return the loop's plan if it has one that can be followed, and otherwise what to tell the user."""
    if not record.grants.plan_file or not loop.planned_tasks():
        return None, ()
    try:
        return read_again(loop, record, typed=typed), ()
    except BadFileError as error:
        return None, (events.PlanNotFollowed(record.grants.plan_file, error.problem),)


def follow(
    loop: Loop, record: Record, reading: Reading, *, keep_current: bool = False, typed: bool = False
) -> Followed:
    """Change the loop in memory. Changed commands count only in a resume that was `typed`."""
    task_before = _key_of_task_under_way(loop, record)
    changes = loop.follow_plan(reading.plan, keep_current=keep_current)
    news: list[events.Event] = []
    if changes:
        news.append(events.PlanChanged(tuple(changes)))

    known = loop.planned_tasks()
    keys = {index: task.key for index, task in match_tasks(known, reading.plan.tasks).items()}
    grants = record.grants
    changed = commands.changed_commands(grants, commands.commands_of(reading.plan, keys))
    if changed and typed:
        grants = commands.accept(grants, changed)
        news.append(events.PlanCommandsAccepted(tuple(command for command in changed.values() if command)))
    elif changed:
        news.append(events.PlanCommandsWait(loop.id))

    return Followed(
        commands.renumber(grants, known),
        tuple(news),
        has_new_task=any(change.kind is Change.ADDED for change in changes),
        left_current_task=task_before != _key_of_task_under_way(loop, record),
    )


def remember(loop: Loop, record: Record, reading: Reading, followed: Followed) -> None:
    """Note in the record, whose lock the caller holds, that the loop has followed this plan."""
    record.grant(followed.grants)
    if followed.left_current_task:
        record.abandon_step()
    keep_copy(loop.repo, record.key, Copy.FOLLOWED, reading.data)


def _key_of_task_under_way(loop: Loop, record: Record) -> str:
    for task in loop.planned_tasks():
        if task.step_name == record.progress.step and task.is_open:
            return task.key
    return ""
