"""Read the user's plan again, and refuse one that is not whole or is no longer this loop's."""

import os
import re
import time
from typing import NamedTuple

from loopctl.errors import BadFileError
from loopctl.loops.live_plan.copies import Copy, read_copy
from loopctl.loops.live_plan.matching import share_a_task
from loopctl.loops.live_plan.put_aside import how_it_was_put_aside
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


class PresentPlan(NamedTuple):
    data: bytes
    plan: Plan
    newly_passed_over: tuple[str, ...] = ()


def plan_path(repo: Repository, record: Record) -> str:
    return os.path.join(repo.root, record.grants.plan_file)


def is_as_followed(repo: Repository, record: Record) -> bool:
    try:
        return _read(plan_path(repo, record)) == read_copy(repo, record.key, Copy.FOLLOWED)
    except BadFileError:
        return False


def read_again(loop: Loop, record: Record, *, typed: bool) -> PresentPlan:
    """Return the plan as it is now, or raise BadFileError. `typed` says that a person asked for this resume."""
    path = plan_path(loop.repo, record)
    followed = read_copy(loop.repo, record.key, Copy.FOLLOWED)
    data = _read_once_settled(path, followed)
    file = TextFile(path, data)
    plan = plan_in(file)
    if followed is None or data == followed:
        return PresentPlan(data, plan)

    earlier_file = TextFile(path, followed)
    earlier_plan = plan_in(earlier_file)
    if problem := _sign_of_half_saving(file.text, earlier_file.text) or how_it_was_put_aside(path, followed):
        raise _refusal(path, problem)
    if plan.family == PROMPT_FAMILY and earlier_plan.family != PROMPT_FAMILY:
        raise _refusal(path, "has no tasks any more")
    if not share_a_task(loop.planned_tasks(), plan.tasks):
        # People reuse a name such as plan.md, so only a person can say that it was rewritten for this loop.
        if _is_followed_by_another_loop(loop.repo, record, data):
            raise _refusal(path, "is another loop's plan now")
        if loop.finished or not typed:
            raise _refusal(path, "has none of this loop's tasks any more")
    return PresentPlan(data, plan, _newly_passed_over(plan, earlier_plan))


def _newly_passed_over(plan: Plan, earlier: Plan) -> tuple[str, ...]:
    seen = {*(item.text for item in earlier.passed_over), *(task.name for task in earlier.tasks)}
    return tuple(item.text for item in plan.passed_over if item.text not in seen)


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


def _sign_of_half_saving(text: str, earlier: str) -> str:
    """Markdown and YAML are valid wherever they are cut, so the earlier version has to tell."""
    if "\0" in text:
        return "holds zero bytes, as after a crash"
    if _CONFLICT_MARKER.search(text) and not _CONFLICT_MARKER.search(earlier):
        return "has a merge conflict"
    if _ends_in_mid_line(text, earlier):
        return "ends in the middle of a line"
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
