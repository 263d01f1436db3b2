"""The one line that says how a plan changed."""

from collections.abc import Sequence

from loopctl.loops.planned_tasks import Change, PlanChange

_NAMES_SHOWN = 3
_WORDS = {
    Change.ADDED: "added {names}",
    Change.REWORDED: "reworded {names}",
    Change.TICKED: "ticked {names}",
    Change.REMOVED: "removed {names}",
    Change.REORDERED: "reordered the open tasks",
    Change.GOAL: "changed the text around the tasks",
    Change.REWORDED_TOO_LATE: "reworded {names}, which has run already",
    Change.ASKS_MORE_TOO_LATE: "asked for more in {names}, which has run already and so stays unticked",
    Change.PASSED_OVER: "added {names}, not taken as a task",
}


def plan_change_line(changes: Sequence[PlanChange]) -> str:
    parts = []
    for kind, words in _WORDS.items():
        names = [change.task_name for change in changes if change.kind is kind]
        if names:
            parts.append(words.format(names=_listed(names)))
    return f"The plan changed: {'; '.join(parts)}"


def _listed(names: list[str]) -> str:
    listed = ", ".join(f'"{name}"' for name in names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        listed += f" and {len(names) - _NAMES_SHOWN} more"
    return listed
