"""Choosing the task at which a session resumes, and describing that choice. Nothing here changes the session."""

from loopctl.errors import LoopctlError, NotResumableError
from loopctl.loops.formats.tasks.session import TASK_STATUSES, Session, SessionTask
from loopctl.loops.model import ResumeChoice, Standing
from loopctl.loops.resume_positions import TaskFailure, TaskPosition
from loopctl.loops.untrusted_values import fold
from loopctl.system.printable import argument


def choose_task(
    session: Session, loop_id: str, choice: ResumeChoice, *, plan_changed: bool = False
) -> SessionTask | None:
    """Return the task that the user chose, or else the first open one. Raise if the session can't be resumed.

    There is none where the user has skipped or removed what was left, so that the session has only to end.
    """
    _check_resumable(session, loop_id, choice)
    if choice.task_number is not None:
        return _task_at(session, loop_id, "--from-task", choice.task_number, first=1)
    if choice.task_index is not None:
        return _task_at(session, loop_id, "--from-index", choice.task_index, first=0)
    if task := session.first_open_task():
        return task
    has_skipped = any(task.is_skipped for task in session.tasks)
    if (plan_changed or has_skipped) and session.standing is not Standing.DONE:
        return None
    outcome = "complete or skipped" if has_skipped else "complete"
    raise NotResumableError(
        f"All {len(session.tasks)} tasks of {loop_id} are {outcome}",
        f"Run one again with `loopctl resume {argument(loop_id)} --from-task N`, or see `loopctl start`.",
    )


def warnings_about(task: SessionTask) -> list[str]:
    if task.is_complete:
        return [f"Task {task.ordinal} was previously completed, re-running"]
    if task.status not in TASK_STATUSES:
        return [f"Task {task.ordinal} has the unknown status `{task.get('status')}`, which is not complete"]
    return []


def position_at(task: SessionTask, session: Session, loop_id: str, choice: ResumeChoice) -> TaskPosition:
    return TaskPosition(
        loop_id=loop_id,
        harness=_harness_name(session, loop_id),
        previous_status=session.status,
        was_interrupted=session.status == "running",
        failure=_failure(session),
        task_number=task.ordinal,
        task_name=task.name,
        is_override=choice.task_number is not None or choice.task_index is not None,
        task_count=len(session.tasks),
        completed_count=len(session.completed_tasks()),
    )


def _check_resumable(session: Session, loop_id: str, choice: ResumeChoice) -> None:
    name = argument(loop_id)
    if session.standing is Standing.DONE and not choice.reopen:
        again = f"To run a task of this one: `loopctl resume {name} --reopen --from-task N`."
        raise NotResumableError(
            f"Session {loop_id} is already completed", f"Begin a new one with `loopctl start`. {again}"
        )
    if session.status == "running" and not choice.driver_is_gone:
        raise NotResumableError(
            f"Session {loop_id} says it is running, and loopctl has no record of what drives it",
            f"If nothing does: `loopctl cancel {name}` and resume, or `loopctl resume {name} --force`.",
        )


def _task_at(session: Session, loop_id: str, flag: str, value: int, *, first: int) -> SessionTask:
    """Return the task that a flag names, where the flag counts from `first`."""
    last = first + len(session.tasks) - 1
    if not first <= value <= last:
        raise LoopctlError(
            f"{flag} {value} is out of range: the valid range is {first}-{last}",
            f"`loopctl status {argument(loop_id)}` shows where the loop stands.",
        )
    return session.tasks[value - first]


def _harness_name(session: Session, loop_id: str) -> str:
    harness = session.get("harnessName")
    if isinstance(harness, dict):
        harness = harness.get("name")
    return fold(str(harness or loop_id))


def _failure(session: Session) -> TaskFailure | None:
    """Say why a failed session failed. The plugin's wording is unpublished, so any sign of spent retries counts."""
    if session.standing is not Standing.FAILED:
        return None
    task = session.current_task()
    limit = session.max_retries(task) or 0
    has_spent_retries = 0 < limit <= task.retries
    if has_spent_retries or "retr" in session.final_message.lower():
        return TaskFailure(task.ordinal, reason="")
    return TaskFailure(task.ordinal, reason=session.final_message)
