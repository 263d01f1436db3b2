"""A loop in a driver's hands: what every part of the driver needs to read it, change it, save it and report on it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from loopctl.checkpoints.stored_format import DURING_TURN
from loopctl.config import Config
from loopctl.driver.ending import stop_unless_active
from loopctl.driver.event_listener import Listener
from loopctl.driver.events import CheckpointFailed, Event, LeftOutOfCheckpoints
from loopctl.driver.git_ceiling import ceiling_variable
from loopctl.driver.log import Log
from loopctl.errors import BusyError, LoopctlError
from loopctl.git.relative_paths import is_free_for_folder
from loopctl.loops.locked_editing import editing, editing_record, reread
from loopctl.loops.model import Loop, Step
from loopctl.loops.record.holder import OurProcess
from loopctl.loops.record.store import load_record, loop_folder
from loopctl.loops.record.transitions import Record
from loopctl.loops.save_state import save_worktree
from loopctl.repository import Repository
from loopctl.system.process_identity import RUN_MARK
from loopctl.system.started_processes import STARTED_BY

if TYPE_CHECKING:
    from loopctl.remote.keeper import Keeper

_LEFT_OUT_NAMED = 20


class SupersededError(BusyError):
    """A hook holds no lock, so its loop may be cancelled or taken over while it works."""


class Run:
    def __init__(
        self, repo: Repository, config: Config, record: Record, listener: Listener, *, unattended: bool = False
    ) -> None:
        self.repo = repo
        self.config = config
        self.record = record
        """The record as this run last wrote it."""
        self.listener = listener
        self.unattended = unattended
        self.log = Log(repo, record.key)
        self.keeper: Keeper | None = None
        """None without a remote, and in a hook, where another process keeps the lease."""
        self.paused_seconds = 0.0
        """For how long its agents and commands have been paused for want of the lease."""
        self.last_notified: tuple[str, str] | None = None
        self._saved_at = time.monotonic()
        self._emitted_once: set[tuple[type, Event]] = set()

    @property
    def worktree(self) -> str:
        return self.repo.absolute(self.record.seen.worktree)

    @property
    def folder(self) -> str:
        """Where in the worktree the agent and the user's commands run; empty for its top."""
        folder = self.record.grants.folder
        return folder if folder and is_free_for_folder(self.worktree, folder) else ""

    def working_time(self) -> float:
        """Read a clock for time-outs, which stands still while the agent is paused."""
        return time.monotonic() - self.paused_seconds

    def emit(self, event: Event) -> None:
        self.log.show(event)
        self.listener.show(event)

    def emit_once(self, event: Event) -> None:
        # Events are tuples, so two of different types can be equal.
        occurrence = (type(event), event)
        if occurrence not in self._emitted_once:
            self._emitted_once.add(occurrence)
            self.emit(event)

    def active_loop(self) -> Loop:
        """Read the loop afresh. Raises Stopped if its file says that it has stopped."""
        loop = reread(self.repo, self.record)
        stop_unless_active(loop)
        return loop

    @contextmanager
    def edit(self) -> Iterator[tuple[Loop, Record]]:
        with editing(self.repo, self.record) as (loop, record):
            self._insist_on_same_holder(record)
            yield loop, record
        self.record = record

    @contextmanager
    def edit_record(self) -> Iterator[Record]:
        with editing_record(self.repo, self.record.key) as record:
            self._insist_on_same_holder(record)
            yield record
        self.record = record

    def catch_up(self) -> bool:
        """Take in what a conversation's hooks have written, and return whether the loop is still ours."""
        stored = load_record(self.repo, self.record.key)
        is_ours = stored.is_held and stored.has_same_holder(self.record)
        if is_ours:
            self.record = stored
        return is_ours

    def environment(self, step: Step | None = None) -> dict[str, str]:
        """Return the variables for the agent and for the user's commands."""
        variables = {"LOOPCTL_LOOP": self.record.id, "LOOPCTL_OUTBOX": self.record.local.outbox}
        variables[STARTED_BY] = loop_folder(self.repo, self.record.key)
        variables |= ceiling_variable(self.repo, self.worktree)
        if step:
            variables["LOOPCTL_STEP"] = step.name
            variables["LOOPCTL_PROMISE"] = step.promise
        # The mark tells hooks to leave the driving to us, so a conversation must not have it.
        if isinstance(self.record.holder, OurProcess):
            variables[RUN_MARK] = self.record.holder.mark
        return variables

    def checkpoint(self, reason: str) -> str:
        """Save, and return the newest checkpoint's ID. A failure is reported and gives "", but stops no work."""
        home = self.repo.absolute(self.record.seen.home)
        try:
            saved = save_worktree(self.repo, self.config, self.worktree, reason=reason, state_home=home)
        except (LoopctlError, OSError) as error:
            self.emit_once(CheckpointFailed(str(error)))
            return ""
        finally:
            self._saved_at = time.monotonic()
        for path, why in saved.left_out[:_LEFT_OUT_NAMED]:
            self.emit_once(LeftOutOfCheckpoints(path, why))
        return saved.id

    def checkpoint_if_due(self) -> None:
        interval = self.config.checkpoint_seconds
        if interval and time.monotonic() - self._saved_at >= interval:
            self.checkpoint(DURING_TURN)

    def _insist_on_same_holder(self, stored: Record) -> None:
        if not stored.has_same_holder(self.record):
            raise SupersededError(f"{self.record.id} was stopped or taken over meanwhile", "See `loopctl status`.")
