"""Choose the plan that a loop follows here. This checkout's may be an older one, which would undo the user's edits."""

import os

from loopctl.errors import BadFileError
from loopctl.git.program import GitError
from loopctl.loops.live_plan.copies import Copy, read_copy
from loopctl.loops.live_plan.present_plan import plan_path
from loopctl.loops.live_plan.ticking import merged_plan
from loopctl.loops.record.store import loop_folder
from loopctl.loops.record.transitions import Record
from loopctl.remote.incoming.arriving_loop import ArrivingLoop
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import read_undecoded


def place_plan(repo: Repository, arriving: ArrivingLoop, known: Record) -> str:
    """Return the plan's path. Where no file of the user's will do, the loop gets a copy of its own."""
    sent = arriving.record.grants
    plan = arriving.contents.files.get(Copy.FOLLOWED)
    if not sent.plan_file or not plan:
        return ""
    if known.grants.plan_file:
        here = _content(plan_path(repo, known))
        when_it_left = read_copy(repo, known.key, Copy.FOLLOWED)
        if here and plan in (here, when_it_left):
            return known.grants.plan_file
        if here and when_it_left:
            plan = _with_edits_from_here(plan, when_it_left, here)
    if sent.plan_in_checkout and _content(os.path.join(repo.root, sent.plan_in_checkout)) == plan:
        return sent.plan_in_checkout
    own_copy = loop_folder(repo, arriving.loop.key, "plan", sent.plan_file)
    write_atomic(own_copy, plan)
    return repo.shown(own_copy)


def _with_edits_from_here(arrived: bytes, when_it_left: bytes, here: bytes) -> bytes:
    try:
        return merged_plan(here, when_it_left, arrived, keep_both=True)
    except GitError:
        return arrived  # git merges no UTF-16.


def _content(path: str) -> bytes:
    try:
        return read_undecoded(path)
    except (OSError, BadFileError):
        return b""
