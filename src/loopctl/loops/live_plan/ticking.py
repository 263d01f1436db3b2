"""Work out what the worktree's copy of a plan should hold: its own edits, the user's, and a tick for each task done."""

import os
import tempfile
from collections.abc import Sequence

from loopctl.errors import BadFileError
from loopctl.git.program import GitError, run_git
from loopctl.loops.live_plan.matching import match_tasks
from loopctl.loops.planned_tasks import PlannedTask
from loopctl.loops.plans.reader import plan_in, with_ticks
from loopctl.system.text_files import TextFile


def up_to_date(path: str, known: Sequence[PlannedTask], *, in_worktree: bytes, users: bytes, common: bytes) -> bytes:
    """`common` is the version from which the other two were edited. Raises BadFileError if the copy is no plan."""
    if users == common:
        return _ticked(path, known, in_worktree)
    theirs = _ticked(path, known, users)
    if in_worktree == common:
        return theirs
    ours = _ticked(path, known, in_worktree)
    try:
        # With the same ticks in all three, a tick never conflicts with an edit of the line beside it.
        # Where edits do conflict the user's win, and a checkpoint holds the agent's.
        merged = merged_plan(ours, _ticked(path, known, common), theirs)
        return _ticked(path, known, merged)
    except (GitError, BadFileError):
        return theirs  # git merges no UTF-16, and two valid edits can make invalid JSON.


def count_unknown_tasks(file: TextFile, known: Sequence[PlannedTask]) -> int:
    """Count the open tasks of a plan that are none of the loop's."""
    tasks = plan_in(file).tasks
    matches = match_tasks(known, tasks)
    return sum(not task.is_complete and index not in matches for index, task in enumerate(tasks))


def _ticked(path: str, known: Sequence[PlannedTask], data: bytes) -> bytes:
    file = TextFile(path, data)
    tasks = plan_in(file).tasks
    matches = match_tasks(known, tasks)
    to_tick = [index for index, task in matches.items() if task.is_done_as_worded and not tasks[index].is_complete]
    if not to_tick:
        return data
    return with_ticks(file, to_tick)


def merged_plan(ours: bytes, common: bytes, theirs: bytes, *, keep_both: bool = False) -> bytes:
    """Where both changed the same lines, theirs win unless both are kept."""
    if ours == common:
        return theirs
    versions = {"ours": ours, "common": common, "theirs": theirs}
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        for name, data in versions.items():
            with open(os.path.join(folder, name), "wb") as file:
                file.write(data)
        return run_git(folder, "merge-file", "--stdout", "--union" if keep_both else "--theirs", *versions)
