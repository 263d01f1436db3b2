"""Stay beside an agent's open interface: save, hold the time limit, and finish the turns that fire no stop hook."""

import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from loopctl.agents.base import Agent, LastWord, Turn
from loopctl.agents.conversation_registry import load_conversation
from loopctl.driver import budget
from loopctl.driver.ending import Stopped
from loopctl.driver.ensure_worktree import was_recreated
from loopctl.driver.events import SubagentsCutOff
from loopctl.driver.finish_turn import finish_turn, take_back_tick
from loopctl.driver.lease import Lease
from loopctl.driver.modes.in_conversation import count_new_tokens
from loopctl.driver.prepare_turn import present_turn
from loopctl.driver.remote_watch import keep_watch
from loopctl.driver.roster import limits_of
from loopctl.driver.run import Run
from loopctl.driver.waiting import wait_for_next_turn
from loopctl.loops.model import Stop
from loopctl.loops.record.store import load_record
from loopctl.system.process_identity import identify
from loopctl.system.process_tree import end_processes

_POLL_SECONDS = 0.2


class Closed(Enum):
    """Why loopctl closes an interface while its loop goes on."""

    WORKTREE_DELETED = auto()
    """Not every agent can start a hook there."""
    FOR_FRESH_CONVERSATION = auto()
    FOR_NEXT_TURN = auto()


class Sitting:
    """One opening of the interface."""

    def __init__(self, run: Run, agent: Agent, process: subprocess.Popen[bytes], lease: Lease) -> None:
        self._run = run
        self._agent = agent
        self._process = process
        self._lease = lease

    def stay_beside(self) -> Closed:
        """Return once the interface must be opened anew. Raises Stopped when the loop goes no further."""
        while self._process.poll() is None:
            if not self._run.catch_up():
                self._lease.give_up()  # The hook has stopped the loop, and the agent stays open for the person.
            elif closed := self._look():
                return closed
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_POLL_SECONDS)
        raise self._stop_after_exit()

    def _look(self) -> Closed | None:
        run = self._run
        if was_recreated(run):
            return Closed.WORKTREE_DELETED
        if run.record.local.handed_back:
            return Closed.FOR_FRESH_CONVERSATION
        budget.stop_if_out_of_time(run.record)
        keep_watch(run)
        word = self._last_word()
        if word and word.error:
            return self._judge(word)
        if word and self._subagents_are_overdue(word):
            run.emit(SubagentsCutOff(run.config.subagent_seconds))
            end_processes("", identify(self._process.pid))  # They must not edit what is being verified.
            return self._judge(word)
        return None

    def _subagents_are_overdue(self, word: LastWord) -> bool:
        since = self._run.record.local.awaits_subagents_since
        has_said_nothing_since = 0 < word.replied_at <= since
        return has_said_nothing_since and time.time() - since > self._run.config.subagent_seconds > 0

    def _judge(self, word: LastWord) -> Closed | None:
        """Finish a turn that the stop hook didn't, and wait as long as that calls for, with the interface open."""
        run = self._run
        tokens = count_new_tokens(run, self._agent.name, self._transcript())
        turn = Turn(word.reply, run.record.local.conversation, tokens)
        if error := word.error:
            turn = replace(turn, failure=error.failure, detail=error.detail, resets_at=error.resets_at)
        ticked = take_back_tick(run)
        conversation = run.record.local.conversation
        decision = finish_turn(run, present_turn(run), turn, ticked=ticked)
        if not word.error:
            return Closed.FOR_NEXT_TURN
        # The conversation stays bound for as long as the person can go on in it.
        with run.edit_record() as record:
            record.join_conversation(conversation)
        if not wait_for_next_turn(run, decision, is_needless=self._has_moved_on):
            self._let_conversation_go_on()
            return None
        return Closed.FOR_FRESH_CONVERSATION if decision.fresh_conversation else Closed.FOR_NEXT_TURN

    def _has_moved_on(self) -> bool:
        """The person, or the agent by itself, may try again during the wait. The person may also leave."""
        if self._process.poll() is not None or not self._run.catch_up():
            return True
        return not self._run.record.progress.waiting_until or self._last_word() is not None

    def _let_conversation_go_on(self) -> None:
        run = self._run
        if self._process.poll() is not None or not run.catch_up():
            return
        limits_of(run, self._agent).end_rest()
        with run.edit() as (loop, record):
            if record.progress.waiting_until:  # Otherwise the stop hook has begun the next turn already.
                record.begin_turn(loop.step())

    def _transcript(self) -> str:
        return load_conversation(self._run.repo, self._run.record.local.conversation).transcript

    def _last_word(self) -> LastWord | None:
        local = self._run.record.local
        if not local.conversation or local.transcript_offset is None:
            return None
        return self._agent.last_word(self._transcript(), local.transcript_offset)

    def _stop_after_exit(self) -> Stopped:
        progress = load_record(self._run.repo, self._run.record.key).progress
        if progress.stop:
            return Stopped(progress.stop, progress.reason)
        if exit_code := self._process.returncode:
            return Stopped(Stop.INTERRUPTED, f"{self._agent.title} ended with code {exit_code}")
        return Stopped(Stop.PAUSED, "the conversation was closed")
