"""The names in a parcel, which docs/remote.md describes. None may change.

A parcel is a commit. Its first parent is the checkpoint, a second is the branch's tip, and its tree holds the rest.
"""

import re

from loopctl.loops.history.files import TURNS
from loopctl.loops.live_plan.copies import Copy

RECORD = "record.json"
LOANS = "loans.json"
LOOP_FOLDER = "loop/"
LFS_FOLDER = "lfs/"
MESSAGES = "messages.json"
HISTORY = TURNS
EDITED_PLAN = "plan-edited"
"""The user's plan, where it has edits that the loop has not taken in yet."""
BESIDE_RECORD = ("note.json", Copy.FOLLOWED.value, Copy.CARRIED.value)
"""The files of the loop's folder that travel as they are."""

OLDEST_MOMENT = 1
"""Names a nested checkpoint, so that one machine's clock can't make it the newest on another."""

COMMAND_IN_TODO = re.compile(rb"^[ \t\r]*(exec|x)[ \t].*\n?", re.MULTILINE)
"""No list of an unfinished rebase's steps has such a line."""


def is_todo_list(admin_file: str) -> bool:
    return admin_file.rpartition("/")[2] in ("git-rebase-todo", "git-rebase-todo.backup", "done", "todo")


def plan_among(files: dict[str, bytes]) -> bytes:
    return files.get(EDITED_PLAN) or files.get(Copy.FOLLOWED, b"")


def below(folder: str, entries: dict[str, str]) -> dict[str, str]:
    return {path.removeprefix(folder): entry for path, entry in entries.items() if path.startswith(folder)}
