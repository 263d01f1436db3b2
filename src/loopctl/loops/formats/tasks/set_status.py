"""Check a task's status before it is set. An unknown one reads as open, so a mistyped `skipped` would run the task."""

import re

from loopctl.errors import LoopctlError
from loopctl.loops.formats.tasks.session import TASK_STATUSES
from loopctl.loops.untrusted_values import word


def refuse_unknown_status(key: str, value: str) -> None:
    if re.fullmatch(r"tasks\.[^.]+\.status", key) and word(value) not in TASK_STATUSES:
        raise LoopctlError(
            f"Nothing was set: `{value}` is not a status of a task", "Give `pending`, `complete` or `skipped`."
        )
