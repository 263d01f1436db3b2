"""Take the user's edits to the plan into a loop: between its tasks, and when it is resumed."""

from typing import NamedTuple

from loopctl.driver import events
from loopctl.driver.run import Run
from loopctl.errors import BadFileError
from loopctl.loops.live_plan import commands
from loopctl.loops.live_plan.copies import Copy, keep_copy
from loopctl.loops.live_plan.matching import match_tasks
from loopctl.loops.live_plan.present_plan import PresentPlan, is_as_followed, read_again
from loopctl.loops.locked_editing import reread
from loopctl.loops.model import Loop
from loopctl.loops.planned_tasks import Change, Moment, PlanChange
from loopctl.loops.plans.model import Plan
from loopctl.loops.record.parts import Grants
from loopctl.loops.record.transitions import Record


class Followed(NamedTuple):
    grants: Grants
    news: tuple[events.Event, ...] = ()
    has_new_task: bool = False
    left_current_task: bool = False
    """The task under way is no longer the next, so its conversation and its feedback are not for the next turn."""


def follow_before_turn(run: Run) -> None:
    if not run.record.grants.plan_file:
        return
    is_under_way = run.active_loop().step().key == run.record.progress.step
    follow_while_running(run, Moment.UNDER_WAY if is_under_way else Moment.BETWEEN_TASKS)


def follow_while_running(run: Run, moment: Moment) -> None:
    if is_as_followed(run.repo, run.record):
        return
    present, news = read_plan_of(reread(run.repo, run.record), run.record, typed=False)
    if present:
        with run.edit() as (loop, record):
            followed = follow(loop, record, present, moment)
            remember(loop, record, present, followed)
        news = followed.news
    for event in news:
        if isinstance(event, events.PlanChanged):
            run.emit(event)
        else:
            run.emit_once(event)


def read_plan_of(loop: Loop, record: Record, *, typed: bool) -> tuple[PresentPlan | None, tuple[events.Event, ...]]:
    """Return the loop's plan if it has one that can be followed, and otherwise what to tell the user."""
    if not record.grants.plan_file or not loop.planned_tasks():
        return None, ()
    try:
        return read_again(loop, record, typed=typed), ()
    except BadFileError as error:
        return None, (events.PlanNotFollowed(record.grants.plan_file, error.problem),)


def follow(loop: Loop, record: Record, present: PresentPlan, moment: Moment, *, typed: bool = False) -> Followed:
    """Change the loop in memory. Changed commands count only in a resume that was `typed`."""
    task_before = _key_of_task_under_way(loop, record)
    changes = loop.follow_plan(present.plan, moment)
    changes += [PlanChange(Change.PASSED_OVER, text) for text in present.newly_passed_over]
    grants, news = _follow_commands(loop, record.grants, present.plan, typed=typed)
    if changes:
        news.insert(0, events.PlanChanged(tuple(changes)))
    return Followed(
        grants,
        tuple(news),
        has_new_task=any(change.kind is Change.ADDED for change in changes),
        left_current_task=task_before != _key_of_task_under_way(loop, record),
    )


def _follow_commands(loop: Loop, grants: Grants, plan: Plan, *, typed: bool) -> tuple[Grants, list[events.Event]]:
    known = loop.planned_tasks()
    keys = {index: task.key for index, task in match_tasks(known, plan.tasks).items()}
    changed = commands.changed_commands(grants, commands.commands_of(plan, keys))
    news: list[events.Event] = []
    for name in commands.replaced_by_flags(grants):
        if changed.pop(name, ""):
            news.append(events.PlanCommandOverruled(name))
    if changed and typed:
        grants = commands.accept(grants, changed)
        news.append(events.PlanCommandsAccepted(tuple(command for command in changed.values() if command)))
    elif changed:
        news.append(events.PlanCommandsWait(loop.id))
    return commands.renumber(grants, known), news


def remember(loop: Loop, record: Record, present: PresentPlan, followed: Followed) -> None:
    """Note in the record, whose lock the caller holds, that the loop has followed this plan."""
    record.grant(followed.grants)
    if followed.left_current_task:
        record.abandon_step()
    keep_copy(loop.repo, record.key, Copy.FOLLOWED, present.data)


def _key_of_task_under_way(loop: Loop, record: Record) -> str:
    for task in loop.planned_tasks():
        if task.step_name == record.progress.step and task.is_open:
            return task.key
    return ""
