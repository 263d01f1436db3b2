"""Read the user's plan again, and refuse one that is not whole or is no longer this loop's."""

import os
import re
import time
from typing import NamedTuple

from loopctl.errors import BadFileError
from loopctl.loops.live_plan.copies import Copy, read_copy
from loopctl.loops.live_plan.matching import share_a_task
from loopctl.loops.model import Loop
from loopctl.loops.plans.model import PROMPT_FAMILY, Plan
from loopctl.loops.plans.reader import plan_in
from loopctl.loops.record.store import recorded_keys
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile, read_undecoded

_SETTLE_SECONDS = 0.3
_SETTLE_TRIES = 5
_CONFLICT_MARKER = re.compile(r"^<{7} ", re.MULTILINE)


class Reading(NamedTuple):
    data: bytes
    plan: Plan


def plan_path(repo: Repository, record: Record) -> str:
    return os.path.join(repo.root, record.grants.plan_file)


def read_again(loop: Loop, record: Record, *, typed: bool) -> Reading:
    """Return the plan as it is now, or raise BadFileError. `typed` says that a person asked for this resume."""
    path = plan_path(loop.repo, record)
    followed = read_copy(loop.repo, record.key, Copy.FOLLOWED)
    data = _read_once_settled(path, followed)
    file = TextFile(path, data)
    plan = plan_in(file)
    if data == followed:
        return Reading(data, plan)
    if followed and (problem := _sign_of_half_saving(file, plan, TextFile(path, followed))):
        raise _refusal(path, problem)
    known = loop.planned_tasks()
    if share_a_task(known, plan.tasks):
        return Reading(data, plan)
    # People reuse a name such as plan.md, and switch branches, so only a person can say that it was rewritten.
    if _is_followed_by_another_loop(loop.repo, record, data):
        raise _refusal(path, "is another loop's plan now")
    if loop.finished or not typed:
        raise _refusal(path, "has none of this loop's tasks any more")
    return Reading(data, plan)


def _refusal(path: str, problem: str) -> BadFileError:
    return BadFileError(path, problem, hint="Correct the plan.")


def _read_once_settled(path: str, followed: bytes | None) -> bytes:
    """An editor may be writing the file at this moment, so a changed one must read the same twice."""
    data = _read(path)
    if followed in (None, data):
        return data
    for _ in range(_SETTLE_TRIES):
        time.sleep(_SETTLE_SECONDS)
        earlier = data
        data = _read(path)
        if data == earlier:
            return data
    raise _refusal(path, "is still being written")


def _read(path: str) -> bytes:
    try:
        return read_undecoded(path)
    except FileNotFoundError:
        raise _refusal(path, "is missing") from None


def _sign_of_half_saving(file: TextFile, plan: Plan, earlier: TextFile) -> str:
    """Markdown and YAML are valid wherever they are cut, so the earlier version has to tell."""
    if "\0" in file.text:
        return "holds zero bytes, as after a crash"
    if _CONFLICT_MARKER.search(file.text) and not _CONFLICT_MARKER.search(earlier.text):
        return "has a merge conflict"
    if _ends_in_mid_line(file.text, earlier.text):
        return "ends in the middle of a line"
    if plan.family == PROMPT_FAMILY and plan_in(earlier).family != PROMPT_FAMILY:
        return "has no tasks any more"
    return ""


def _ends_in_mid_line(text: str, earlier: str) -> bool:
    """Tell whether the text stops where the earlier one went on to finish that line."""
    if text.endswith("\n"):
        return False
    last_two_lines = "\n".join(text.split("\n")[-2:])
    _, found, after = earlier.rpartition(last_two_lines)
    rest_of_line, line_end, _ = after.partition("\n")
    return bool(found and line_end and rest_of_line.strip())


def _is_followed_by_another_loop(repo: Repository, record: Record, data: bytes) -> bool:
    other_keys = [key for key in recorded_keys(repo) if key != record.key]
    return any(read_copy(repo, key, Copy.FOLLOWED) == data for key in other_keys)
