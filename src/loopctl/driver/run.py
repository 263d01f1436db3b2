"""A loop in a driver's hands: the steps that the headless runner and the stop hook have in common."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from loopctl.config import Config
from loopctl.driver import budget, outbox, prompts
from loopctl.driver.log import Log
from loopctl.driver.user_commands import run_user_command
from loopctl.errors import BusyError, LoopctlError
from loopctl.git.program import try_git
from loopctl.loops.discovery import present_loops
from loopctl.loops.editing import LostStateError, editing, editing_record, reread, state_path
from loopctl.loops.formats.ralph import plugin as ralph_plugin
from loopctl.loops.model import Loop, Standing, Step, Stop
from loopctl.loops.places import RALPH_FILE
from loopctl.loops.record import Record, load_record
from loopctl.loops.save_state import save_with
from loopctl.repository import Repository
from loopctl.system.process_tree import RUN_MARK

ANSWER_SECONDS = 600
"""How long a question may hold the loop's locks."""
_NOTIFY_SECONDS = 30
_QUIET_STOPS = (Stop.INTERRUPTED, Stop.PAUSED, Stop.QUEUED)
_CUT_OFFS = (Stop.INTERRUPTED, Stop.PAUSED, Stop.BUDGET, Stop.ERROR)


class Mode(StrEnum):
    HEADLESS = "headless"
    CONVERSATION = "conversation"
    PLUGIN = "plugin"


class Watcher:
    """Whoever follows a run. This one is nobody."""

    def line(self, text: str) -> None:
        pass

    def launching(self) -> None:
        """An agent is about to be started."""

    def countdown(self, until: float | None) -> None:
        """Called several times a second during a wait, and with None after it."""

    def confirm(self, question: str, seconds: float) -> bool:
        return False

    def discard_input(self) -> None:
        """What was typed during a turn answers no later question."""


@dataclass
class Stopped(Exception):
    why: Stop
    reason: str = ""

    def __str__(self) -> str:
        return self.reason if self.reason.startswith(self.why) else ": ".join(filter(None, (self.why, self.reason)))


class SupersededError(BusyError):
    """A hook holds no lock, so its loop may be cancelled or taken over while it works."""


class Run:
    def __init__(self, repo: Repository, config: Config, record: Record, watcher: Watcher) -> None:
        self.repo, self.config, self.record, self.watcher = repo, config, record, watcher
        self.log = Log(repo, record.key)
        self._saved_at = time.monotonic()
        self._said: set[str] = set()
        self._notified: tuple[Stop, str] | None = None

    @property
    def worktree(self) -> str:
        return self.repo.absolute(self.record.worktree)

    def say(self, text: str) -> None:
        self.log.write(text)
        self.watcher.line(text)

    def say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.say(text)

    @contextmanager
    def edit(self) -> Iterator[tuple[Loop, Record]]:
        with editing(self.repo, self.record) as (loop, record):
            self._insist_on_ours(record)
            yield loop, record
        self.record = record

    @contextmanager
    def edit_record(self) -> Iterator[Record]:
        with editing_record(self.repo, self.record.key) as record:
            self._insist_on_ours(record)
            yield record
        self.record = record

    def is_still_ours(self) -> bool:
        stored = load_record(self.repo, self.record.key)
        return bool(stored.mode) and _holder(stored) == _holder(self.record)

    def _insist_on_ours(self, stored: Record) -> None:
        if _holder(stored) != _holder(self.record):
            raise SupersededError(f"{self.record.id} was stopped or taken over meanwhile", "See `loopctl status`.")

    def active_loop(self) -> Loop:
        loop = reread(self.repo, self.record)
        stop_unless_active(loop)
        return loop

    def needs_approval(self, step: Step) -> bool:
        return bool(step.gate) and self.record.approved != step.key

    def approve(self) -> None:
        with self.edit() as (loop, record):
            stop_unless_active(loop)
            record.approved, record.stop, record.reason = loop.step().key, "", ""
            loop.approve()
        self.say("Approved")

    def withdraw_approval(self) -> None:
        """For a turn that is not settled. It may have deployed all the same."""
        with self.edit_record() as record:
            record.approved = ""

    def check_budget(self) -> None:
        if reason := budget.limit_reached(self.record):
            raise Stopped(Stop.BUDGET, reason)

    def begin_turn(self) -> tuple[Step, str]:
        """Record that the next step is under way, and return it with its prompt."""
        with self.edit() as (loop, record):
            stop_unless_active(loop)
            loop.begin_step()
            step = loop.step()
            outbox.ensure_outbox(self.repo, record)
            if step.key != record.step:
                outbox.empty_outbox(self.repo, record, filed=False)
                record.step, record.step_turns, record.idle_turns, record.feedback = step.key, 0, 0, ""
                if record.mode != Mode.CONVERSATION:
                    record.conversation = ""
            record.verified_step = step.name if record.verify_commands(step) else ""
            record.stop, record.reason, record.waiting_until = "", "", 0.0
        stop_unless_active(loop)
        references = prompts.long_references(step).items()
        outbox.put(record.outbox, {name: text.encode("utf-8", "backslashreplace") for name, text in references})
        return step, self.prompt(loop, step)

    def prompt(self, loop: Loop, step: Step) -> str:
        if self.needs_approval(step):
            return prompts.approval_prompt(loop, step)
        return prompts.step_prompt(
            self.repo, loop, step, self.record, person_present=self.record.mode == Mode.CONVERSATION
        )

    def environment(self, step: Step | None = None) -> dict[str, str]:
        variables = {"LOOPCTL_LOOP": self.record.id, "LOOPCTL_OUTBOX": self.record.outbox}
        if step:
            variables |= {"LOOPCTL_STEP": step.name, "LOOPCTL_PROMISE": step.promise}
        return variables | ({} if self.record.mode == Mode.CONVERSATION else {RUN_MARK: self.record.run})

    def checkpoint(self, reason: str) -> str:
        """The newest checkpoint's ID; empty if none could be saved, which is said but does not stop the work."""
        try:
            homes = list(dict.fromkeys((self.repo.root, self.repo.absolute(self.record.home))))
            loops = [loop for loop in present_loops(self.repo, homes)[0] if loop.worktree == self.worktree]
            saved = save_with(self.repo, self.config, self.worktree, loops, reason=reason)
        except (LoopctlError, OSError) as error:
            self.say_once(f"Warning: no checkpoint was saved: {error}")
            return ""
        finally:
            self._saved_at = time.monotonic()
        for path, why in saved.left_out[:20]:
            self.say_once(f"Not in checkpoints: {path} ({why})")
        return saved.id

    def checkpoint_if_due(self) -> None:
        if 0 < self.config.checkpoint_seconds <= time.monotonic() - self._saved_at:
            self.checkpoint("during turn")

    def mark_turn_start(self) -> None:
        """Save the state as the turn finds it, to tell afterwards whether the turn changed anything."""
        if self.record.mode != Mode.PLUGIN:
            self._silence_plugin()
        checkpoint = self.checkpoint("before turn")
        with self.edit_record() as record:
            record.last_checkpoint = checkpoint

    def _silence_plugin(self) -> None:
        record, path = self.record, os.path.join(self.worktree, RALPH_FILE)
        if not os.path.exists(path) or record.agent in ("codex", "gemini"):
            return
        # The agent would commit our change to a committed file, so that is left alone unless it must be made.
        is_committed = path != state_path(self.repo, record) and try_git(self.worktree, "ls-files", "--", path)
        if not is_committed or ralph_plugin.may_be_installed(
            [*self.config.agent_arguments("claude"), *record.agent_arguments]
        ):
            ralph_plugin.silence_plugin(self.worktree, watched=record.mode == Mode.CONVERSATION)

    def release(self, why: Stop, reason: str, *, notify: bool = True) -> Stopped:
        """Let go of the loop, leaving it checkpointed. Returns the ending that was recorded."""
        try:
            with self.edit() as (loop, record):
                if record.verified_step and why in _CUT_OFFS:
                    loop.take_back_tick(record.verified_step)
                if loop.standing is Standing.ACTIVE:
                    loop.stop(why, reason)
                else:
                    ending = ending_of(loop)
                    why, reason = ending.why, reason if ending.why is why and reason else ending.reason
        except LostStateError:
            pass
        with self.edit_record() as record:
            ralph_plugin.take_back(self.worktree)
            if not record.run:
                record.conversation = ""  # The user's own, which no later driver may write into.
            if why is Stop.DONE:
                outbox.remove_outbox(self.repo, record)
                record.outbox = ""
            if why is Stop.BUDGET:
                record.budget = {}
            record.stop, record.reason, record.waiting_until = why, reason, 0.0
            record.driver = record.child = record.mode = record.approved = record.asked = record.verified_step = ""
        if os.path.isdir(self.worktree):
            ralph_plugin.wake_plugin(self.worktree)
            self.checkpoint(str(why))
        self.log.write(f"Stopped, {Stopped(why, reason)}")
        if notify and why not in _QUIET_STOPS:
            self.notify(why, reason)
        return Stopped(why, reason)

    def notify(self, why: Stop, reason: str) -> None:
        if self.config.notify and self._notified != (why, reason):
            self._notified = (why, reason)
            env = {"LOOPCTL_LOOP": self.record.id, "LOOPCTL_OUTCOME": str(why), "LOOPCTL_REASON": reason}
            if failure := run_user_command(self.config.notify, self.repo.root, env, _NOTIFY_SECONDS):
                self.say(f"Warning: the notify command failed: {failure[:300]}")


def _holder(record: Record) -> tuple[bool, str]:
    return bool(record.mode), record.run or record.conversation


def ending_of(loop: Loop) -> Stopped:
    return Stopped(Stop(loop.standing), loop.reason)


def stop_unless_active(loop: Loop) -> None:
    if loop.standing is not Standing.ACTIVE:
        raise ending_of(loop)
