"""Find out whether anything drives a loop. A plugin takes no lock, so conversations and processes are evidence too."""

import os
from functools import cached_property
from typing import NamedTuple

from loopctl.agents.conversation_registry import Conversation, all_conversations
from loopctl.agents.running_processes import conversations_at_work
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.locked_editing import state_path
from loopctl.loops.model import Standing
from loopctl.loops.record.holder import LaunchedConversation, LoopctlHolder, UsersConversation
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository, is_inside
from loopctl.system.process_identity import is_alive, pid_of

_SAME_WRITE_SECONDS = 0.001


class LiveDriver(NamedTuple):
    name: str
    pid: int
    at_work_in: str = ""
    """The checkout, for an agent that is known only by its process."""

    def __str__(self) -> str:
        text = f"{self.name} (pid {self.pid})"
        return f"{text}, at work in {self.at_work_in}" if self.at_work_in else text


class _AgentProcess(NamedTuple):
    pid: int
    agent: str
    checkout: str
    began: float


def live_loopctl(record: Record) -> LiveDriver | None:
    """Return the loopctl process that holds the loop, if it is alive."""
    holder = record.holder
    if isinstance(holder, LoopctlHolder) and is_alive(holder.process):
        return LiveDriver("loopctl", pid_of(holder.process))
    return None


class Drivers:
    """One look at the machine, for any number of loops. The processes that called us never count.

    psutil is imported only once there is a process to ask about, to keep `status` quick.
    """

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def of_loop(self, entry: LoopEntry) -> LiveDriver | None:
        if _is_stranded(entry.record):
            return None
        conversations = self._conversations_of(entry)
        return self._holding(entry.record) or self._first_live(conversations) or self._agent_process_for(entry)

    def in_checkout(self, path: str) -> LiveDriver | None:
        """Return an agent that is at work in this checkout, whether or not a loop is there."""
        conversations = [known for known, checkout in self._conversations if checkout == path]
        processes = [process for process in self._processes if process.checkout == path]
        return self._first_live(conversations) or self._first_of(processes)

    def last_conversation(self, entry: LoopEntry) -> Conversation | None:
        """Return the ended conversation that most likely drove the loop."""
        ended = [known for known in self._conversations_of(entry) if known.process and not known.is_live]
        likely = [known for known in ended if _is_named_by(entry, known)]
        if not likely:
            state_written = self._state_written(entry)
            likely = [known for known in ended if known.began <= state_written]
        return max(likely, key=lambda known: known.began, default=None)

    def is_known_to_be_gone(self, entry: LoopEntry) -> bool:
        """Whether a driver is known to have died or let go, given that none is live."""
        return entry.record.is_held or entry.record.progress.stop is not None or bool(self.last_conversation(entry))

    def _holding(self, record: Record) -> LiveDriver | None:
        holder = record.holder
        if not isinstance(holder, UsersConversation):
            return live_loopctl(record)
        if is_alive(holder.process) and pid_of(holder.process) not in self._callers:
            return LiveDriver("a conversation", pid_of(holder.process))
        return None

    def _first_live(self, conversations: list[Conversation]) -> LiveDriver | None:
        for known in conversations:
            if known.is_live and self._is_foreign(pid_of(known.process)):
                return LiveDriver(f"a {known.agent} conversation", pid_of(known.process))
        return None

    def _agent_process_for(self, entry: LoopEntry) -> LiveDriver | None:
        return self._first_of([each for each in self._processes if self._could_drive(entry, each.checkout, each.began)])

    def _first_of(self, processes: list[_AgentProcess]) -> LiveDriver | None:
        if not processes:
            return None
        first = processes[0]
        return LiveDriver(first.agent, first.pid, self._repo.shown(first.checkout))

    def _conversations_of(self, entry: LoopEntry) -> list[Conversation]:
        return [
            known
            for known, checkout in self._conversations
            if _is_named_by(entry, known) or self._could_drive(entry, checkout, known.began)
        ]

    def _could_drive(self, entry: LoopEntry, checkout: str, began: float) -> bool:
        """Whether an agent that has been in this checkout since `began` could be driving the loop."""
        if checkout == entry.worktree:
            return True
        # A plugin may drive from the checkout that holds the state. People work there too, so this counts only an
        # agent that was already there when something other than loopctl last wrote an active state.
        loop = entry.loop
        if not loop or checkout != loop.home or loop.standing is not Standing.ACTIVE:
            return False
        written = self._state_written(entry)
        loopctl_wrote_it = abs(written - entry.record.local.state_written_ns / 1e9) <= _SAME_WRITE_SECONDS
        return began <= written and not loopctl_wrote_it

    def _state_written(self, entry: LoopEntry) -> float:
        try:
            return os.path.getmtime(state_path(self._repo, entry.record))
        except OSError:
            return 0.0

    def _is_foreign(self, pid: int) -> bool:
        """Agents that a loopctl driver started are accounted for by its locks."""
        from loopctl.system.process_tree import run_mark_of

        return pid not in self._callers and not run_mark_of(pid)

    @cached_property
    def _callers(self) -> set[int]:
        from loopctl.system.process_tree import callers

        return callers()

    @cached_property
    def _conversations(self) -> list[tuple[Conversation, str]]:
        """Each recorded conversation, with the checkout that it is in."""
        pairs = []
        for known in all_conversations(self._repo):
            checkout = self._repo.absolute(known.worktree) if known.worktree else ""
            pairs.append((known, checkout))
        return pairs

    @cached_property
    def _processes(self) -> list[_AgentProcess]:
        """The agents that are at work in this repository's checkouts."""
        agents = conversations_at_work()
        if not agents:
            return []
        import psutil

        from loopctl.system.process_details import read_detail

        innermost_first = sorted([self._repo.root, *self._repo.linked_worktrees()], key=len, reverse=True)
        found = []
        for pid, agent in agents:
            folder = read_detail(pid, psutil.Process.cwd, "").removesuffix(" (deleted)")
            began = read_detail(pid, psutil.Process.create_time, 0.0)
            if not folder or not began:
                continue
            cwd = self._repo.resolve(folder)
            checkout = next((path for path in innermost_first if is_inside(cwd, path)), "")
            if checkout and self._is_foreign(pid):
                found.append(_AgentProcess(pid, agent, checkout, began))
        return found


def _is_stranded(record: Record) -> bool:
    """Whether an open interface waits for the loopctl that opened it to begin the next turn, and that has died."""
    if not isinstance(record.holder, LaunchedConversation) or is_alive(record.holder.process):
        return False
    return record.local.handed_back or bool(record.progress.waiting_until)


def _is_named_by(entry: LoopEntry, known: Conversation) -> bool:
    """Whether the loop's record or its state file names this conversation as its driver."""
    if entry.record.is_held and entry.record.local.conversation == known.id:
        return True
    return entry.loop is not None and entry.loop.conversation == known.id
