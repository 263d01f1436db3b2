"""Follow a loop's worktree to where the user has moved it, so that work which returns goes there."""

import os

from loopctl.config import Config
from loopctl.driver.event_listener import Listener
from loopctl.driver.events import RepairProgressed, WorktreeRepaired
from loopctl.driver.lease import loop_lock
from loopctl.loops.discovery import LoopEntry, find_loop
from loopctl.loops.locked_editing import editing
from loopctl.remote.link import remote_link_of
from loopctl.repository import Repository
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis
from loopctl.worktrees.diagnose.diagnose import diagnose
from loopctl.worktrees.repair.repair import repair


def find_move(repo: Repository, entry: LoopEntry) -> Diagnosis | None:
    if entry.loop is None or os.path.isdir(entry.worktree):
        return None
    diagnosis = diagnose(repo, entry.worktree, entry.branch)
    return diagnosis if diagnosis.damage is Damage.MOVED else None


def follow_move(repo: Repository, config: Config, entry: LoopEntry, listener: Listener) -> LoopEntry:
    """Return the loop as it then stands. One that was never published is left to `resume`'s own repair."""
    move = find_move(repo, entry) if remote_link_of(repo, entry) else None
    if move is None:
        return entry
    with loop_lock(repo, entry):
        receipt = repair(repo, config, move, progress=lambda text: listener.show(RepairProgressed(text)))
        with editing(repo, entry.record) as (loop, _):
            loop.move_worktree(receipt.path)
    listener.show(WorktreeRepaired(receipt))
    return find_loop(repo, entry.record.key) or entry
