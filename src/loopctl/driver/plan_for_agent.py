"""Let the agent read the plan. One that the worktree lacks is given in the outbox, where no `git add -A` finds it."""

import os
from contextlib import suppress

from loopctl.driver.outbox import given_path
from loopctl.loops.live_plan.copies import Copy, read_copy
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic


def give_plan(repo: Repository, record: Record, worktree_copy: str) -> None:
    """Put the plan into the outbox, unless the worktree's copy holds all of the user's edits."""
    followed = read_copy(repo, record.key, Copy.FOLLOWED)
    if not followed:
        return
    if worktree_copy and followed in (read_copy(repo, record.key, Copy.CARRIED), _content(worktree_copy)):
        with suppress(FileNotFoundError):
            os.unlink(_given_copy(record))
    else:
        write_atomic(_given_copy(record), followed, durable=False)


def where_to_read_plan(record: Record, worktree: str) -> str:
    """Return the words of the prompt that point at the plan, if the loop has one."""
    grants = record.grants
    if not grants.plan_file:
        return ""
    name = grants.plan_in_checkout or grants.plan_file
    if os.path.exists(_given_copy(record)):
        place = f"Read it at {_given_copy(record)}, since the worktree lacks its present version."
    else:
        place = f"It is at {os.path.join(worktree, name)}."
    return f"The loop works through the plan {name}. {place} Leave its other tasks to other steps."


def _given_copy(record: Record) -> str:
    return given_path(record.local.outbox, os.path.join("plan", os.path.basename(record.grants.plan_file)))


def _content(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
