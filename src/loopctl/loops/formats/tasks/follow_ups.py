"""Tasks that come from the user's messages. They have no `planKey`, so following the plan leaves them alone."""

from loopctl.errors import NotResumableError
from loopctl.loops.formats.tasks.session import Session
from loopctl.loops.messages import without_signals
from loopctl.loops.model import Standing
from loopctl.loops.untrusted_values import first_line, fold
from loopctl.system.printable import argument

_NAME_CHARACTERS = 72


def take_as_follow_up(session: Session, loop_id: str, text: str) -> bool:
    """Add the text as a task if the session has nothing left to do, and return whether it is one of its tasks now."""
    objective = without_signals(text)
    has_work_left = session.standing is not Standing.DONE and session.first_open_task() is not None
    last = session.tasks[-1]
    # A command that was killed may have added the task already.
    is_repeated = bool(last.get("followUp")) and last.text("objective") == objective
    if is_repeated and last.is_open:
        return True
    if has_work_left:
        return False
    if is_repeated and last.is_complete:
        raise NotResumableError(
            f"Loop {loop_id} has done that follow-up already, as task {last.ordinal}",
            f"To run it again: `loopctl resume {argument(loop_id)} --reopen --from-task {last.ordinal}`.",
        )
    _add(session, _name_for(objective), objective)
    return True


def add_task_for_late_message(session: Session) -> None:
    objective = (
        "The other tasks are finished, but the person's latest messages, below, came too late for them. "
        "Check the work against those messages, and change what they ask for. "
        "If there are none, they were withdrawn, and there is nothing to do."
    )
    _add(session, "Act on the latest message", objective)


def _add(session: Session, name: str, objective: str) -> None:
    session.append_task({"name": name, "objective": objective, "status": "pending", "followUp": True})


def _name_for(objective: str) -> str:
    name = fold(first_line(objective))
    if len(name) <= _NAME_CHARACTERS:
        return name
    return f"{name[: _NAME_CHARACTERS - 3].rstrip()}..."
