"""Remember where a cleaned loop's work is, for the loops that are queued after it then or later."""

import os
import time
from typing import NamedTuple

from loopctl.git.program import GitError
from loopctl.loops.default_places import list_folder
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.model import Standing
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.versioned_json import read_cache, write_record

_FOLDER = "cleaned"


class CleanedLoop(NamedTuple):
    link: str
    id: str
    was_done: bool
    branch: str
    base_branch: str
    tip: str
    saved_files: str
    """As in `SavedWork`, like `uncommitted`."""
    uncommitted: tuple[str, ...]
    time: float


def new_instance() -> str:
    return os.urandom(8).hex()


def link_of(key: str, instance: str) -> str:
    """Return the name of this very loop, which no later one shares."""
    return f"{key}.{instance}"


def has_own_branch(record: Record) -> bool:
    """In a checkout that a loop merely ran in, its work can't be told from the user's."""
    return bool(record.seen.branch) and record.seen.worktree != record.seen.home


def remember_cleaned(repo: Repository, entry: LoopEntry) -> None:
    """Call this after the worktree's last checkpoint, and before the loop's record and branch go."""
    from loopctl.loops.saved_work import SavedWork, saved_work  # `status` reads these files, and is spared that.

    record = entry.record
    if not has_own_branch(record):
        return
    try:
        work = saved_work(repo, record)
    except GitError:
        work = SavedWork(tip="")  # A damaged checkpoint stops no `clean`. A follower says that the work is gone.
    cleaned = CleanedLoop(
        link=link_of(record.key, record.local.instance or new_instance()),
        id=entry.id,
        was_done=record.seen.standing is Standing.DONE,
        branch=record.seen.branch,
        base_branch=record.grants.base_branch,
        tip=work.tip,
        saved_files=work.files,
        uncommitted=work.uncommitted,
        time=time.time(),
    )
    write_cleaned(repo, cleaned)


def write_cleaned(repo: Repository, cleaned: CleanedLoop) -> None:
    keys = {
        "id": cleaned.id,
        "done": cleaned.was_done,
        "branch": cleaned.branch,
        "base_branch": cleaned.base_branch,
        "tip": cleaned.tip,
        "saved_files": cleaned.saved_files,
        "uncommitted": list(cleaned.uncommitted),
        "time": cleaned.time,
    }
    write_record(repo.data(_FOLDER, cleaned.link), keys)


def read_cleaned(repo: Repository, link: str) -> CleanedLoop | None:
    keys = read_cache(repo.data(_FOLDER, link))
    try:
        return CleanedLoop(
            link=link,
            id=str(keys["id"]),
            was_done=keys["done"] is True,
            branch=str(keys["branch"]),
            base_branch=str(keys["base_branch"]),
            tip=str(keys["tip"]),
            saved_files=str(keys["saved_files"]),
            uncommitted=tuple(map(str, keys["uncommitted"])),
            time=float(keys["time"]),
        )
    except (KeyError, TypeError, ValueError):
        return None


def last_cleaned(repo: Repository, loop_id: str) -> CleanedLoop | None:
    all_cleaned = (read_cleaned(repo, link) for link in list_folder(repo.data(_FOLDER)))
    of_that_name = [cleaned for cleaned in all_cleaned if cleaned and cleaned.id == loop_id]
    return max(of_that_name, key=lambda cleaned: cleaned.time, default=None)
