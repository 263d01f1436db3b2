"""Choose the plan that a loop follows here. This checkout's may be an older one, which would undo the user's edits."""

import os

from loopctl.errors import BadFileError
from loopctl.git.program import GitError
from loopctl.loops.live_plan.copies import Copy, own_plan_folder, read_copy
from loopctl.loops.live_plan.present_plan import plan_path
from loopctl.loops.live_plan.ticking import merged_plan
from loopctl.loops.record.transitions import Record
from loopctl.remote.incoming.arriving_loop import ArrivingLoop
from loopctl.remote.incoming.last_sent import files_last_sent
from loopctl.remote.link import Link
from loopctl.remote.parcel_format import EDITED_PLAN, plan_among
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import read_undecoded


def place_plan(repo: Repository, arriving: ArrivingLoop, known: Record, link: Link) -> str:
    """Return the plan's path. Where no file of the user's will do, the loop gets a copy of its own."""
    sent = arriving.record.grants
    plan = plan_among(arriving.contents.files)
    if not sent.plan_file or not plan:
        return ""
    own_copy = os.path.join(own_plan_folder(repo, arriving.loop.key), sent.plan_file)
    if known.grants.plan_file:
        here = _content(plan_path(repo, known))
        last_sent = plan_among(files_last_sent(repo, link, EDITED_PLAN, Copy.FOLLOWED))
        when_it_left = last_sent or read_copy(repo, known.key, Copy.FOLLOWED)
        if here and plan in (here, when_it_left):
            return known.grants.plan_file
        if here and when_it_left:
            try:
                plan = merged_plan(here, when_it_left, plan, keep_both=True)
            except GitError:
                write_atomic(f"{own_copy}.unmerged", here)  # git merges no UTF-16.
    if sent.plan_in_checkout and _content(os.path.join(repo.root, sent.plan_in_checkout)) == plan:
        return sent.plan_in_checkout
    write_atomic(own_copy, plan)
    return repo.shown(own_copy)


def _content(path: str) -> bytes:
    try:
        return read_undecoded(path)
    except (OSError, BadFileError):
        return b""
