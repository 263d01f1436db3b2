"""Who drives a loop. A plugin takes no lock of ours, so conversations and agent processes are evidence too."""

import os
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from loopctl.agents.conversation_registry import Conversation, all_conversations
from loopctl.agents.running_processes import conversations_at_work
from loopctl.loops.discovery import Entry
from loopctl.loops.editing import state_path
from loopctl.loops.model import Standing
from loopctl.repository import Repository, is_inside
from loopctl.system.process_identity import is_alive, pid_of


class _AgentProcess(NamedTuple):
    pid: int
    name: str
    checkout: str
    began: float


class Drivers:
    """One look at the machine, for any number of loops. Our own callers never count.

    psutil is imported only once there is a process to ask about, to keep `status` quick.
    """

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def live(self, entry: Entry) -> str:
        """What drives it, in words; empty if nothing does."""
        record = entry.record
        if is_alive(record.driver):
            pid = pid_of(record.driver)
            if record.run:
                return f"loopctl (pid {pid})"
            if pid not in self._callers:
                return f"a conversation (pid {pid})"
        for known in self._conversations_of(entry):
            if known.is_live and self._is_foreign(pid := pid_of(known.process)):
                return f"a {known.agent} conversation (pid {pid})"
        for process in self._processes:
            if self._could_drive(entry, process.checkout, process.began):
                return f"{process.name} (pid {process.pid}), at work in {self._repo.shown(process.checkout)}"
        return ""

    def last_conversation(self, entry: Entry) -> Conversation | None:
        """The ended conversation that most likely drove it."""
        written = self._state_written(entry)
        ended = [known for known in self._conversations_of(entry) if not known.is_live and known.process]
        likely = [known for known in ended if self._is_tied(entry, known) or known.began <= written]
        return max(likely, key=lambda known: (self._is_tied(entry, known), known.began), default=None)

    def is_gone(self, entry: Entry) -> bool:
        """Whether a driver is known to have died or let go, given that none is live."""
        record = entry.record
        return bool(record.driver or record.mode or record.stop or self.last_conversation(entry))

    def _conversations_of(self, entry: Entry) -> list[Conversation]:
        return [
            known
            for known, checkout in self._conversations
            if self._is_tied(entry, known) or self._could_drive(entry, checkout, known.began)
        ]

    def _is_tied(self, entry: Entry, known: Conversation) -> bool:
        bound = bool(entry.record.mode) and entry.record.conversation == known.id
        return bound or bool(entry.loop and entry.loop.conversation == known.id)

    def _could_drive(self, entry: Entry, checkout: str, began: float) -> bool:
        if checkout == entry.worktree:
            return True
        # buidl drives from the checkout that holds the state. People work there too, so this counts only an
        # agent that was already there when something other than loopctl last wrote an active state.
        loop = entry.loop
        if not loop or checkout != loop.home or loop.standing is not Standing.ACTIVE:
            return False
        written = self._state_written(entry)
        return began <= written and abs(written - entry.record.written / 1e9) > 1e-3

    def _state_written(self, entry: Entry) -> float:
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
        known = all_conversations(self._repo)
        return [(each, self._repo.absolute(each.worktree) if each.worktree else "") for each in known]

    @cached_property
    def _processes(self) -> list[_AgentProcess]:
        if not (agents := conversations_at_work()):
            return []
        import psutil

        innermost_first = sorted([self._repo.root, *self._repo.linked_worktrees()], key=len, reverse=True)
        found = []
        for pid, name in agents:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                cwd = process.cwd().removesuffix(" (deleted)")
                checkout = next((path for path in innermost_first if is_inside(cwd, path)), "")
                if checkout and self._is_foreign(pid):
                    found.append(_AgentProcess(pid, name, checkout, process.create_time()))
        return found
