"""Decide when each loop of a `resume --all` runs: a few at a time, one in a worktree, each after its predecessor."""

import signal
from collections.abc import Callable

from loopctl.loops.discovery import LoopEntry
from loopctl.loops.predecessor import Fate, awaited_key, predecessor_of
from loopctl.operations.loop_worker import Worker
from loopctl.repository import Repository


class LoopQueue:
    def __init__(
        self, repo: Repository, entries: list[LoopEntry], jobs: int, start_worker: Callable[[LoopEntry], Worker]
    ) -> None:
        self.pending = list(entries)
        self.workers: list[Worker] = []
        self._repo = repo
        self._jobs = jobs
        self._start_worker = start_worker
        self._without_slot: list[Worker] = []
        """These wait for a loop that something else drives, and then take its place on the machine."""

    def advance(self) -> bool:
        """Start the loops whose turn has come, and return whether any is at work."""
        # This is read first, so that a loop which ends meanwhile gives those after it one more look.
        at_work = self._at_work()
        for entry in list(self.pending):
            if worker := self._start_if_due(entry, at_work):
                self.pending.remove(entry)
                self.workers.append(worker)
                at_work.append(worker)
        return bool(at_work)

    def is_under_way(self) -> bool:
        at_work = self._at_work()
        return bool(at_work) and all(worker.is_under_way(may_wait=worker in self._without_slot) for worker in at_work)

    def has_free_slot(self) -> bool:
        return len([worker for worker in self._at_work() if worker not in self._without_slot]) < self._jobs

    def stop(self, number: signal.Signals) -> None:
        for worker in self.workers:
            worker.send_stop(number)
        for worker in self.workers:
            worker.join()

    def _at_work(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.exit_code is None]

    def _start_if_due(self, entry: LoopEntry, at_work: list[Worker]) -> Worker | None:
        running = [worker.entry for worker in at_work]
        if any(other.worktree == entry.worktree for other in running):
            return None
        if entry.record.grants.waits_for and any(other.record.key == awaited_key(entry.record) for other in running):
            return None
        fate = _fate_ahead(self._repo, entry)
        if fate is Fate.RUNNING:
            # It waits in a process of its own, so that cron's next `resume --all` finds it taken.
            worker = self._start_worker(entry)
            self._without_slot.append(worker)
            return worker
        if fate is Fate.DONE and self.has_free_slot():
            return self._start_worker(entry)
        return None


def in_order(repo: Repository, entries: list[LoopEntry]) -> tuple[list[LoopEntry], list[LoopEntry]]:
    """Return the loops that would run if all went well, each after its predecessor, and those that would not."""
    ordered = [entry for entry in entries if _fate_ahead(repo, entry) in (Fate.DONE, Fate.RUNNING)]
    others = [entry for entry in entries if entry not in ordered]
    while True:
        keys = {entry.record.key for entry in ordered}
        following = [entry for entry in others if awaited_key(entry.record) in keys]
        if not following:
            return ordered, others
        ordered += following
        others = [entry for entry in others if entry not in following]


def _fate_ahead(repo: Repository, entry: LoopEntry) -> Fate:
    """A loop that waits for none is as free to run as one whose predecessor is done."""
    if not entry.record.grants.waits_for:
        return Fate.DONE
    return predecessor_of(repo, entry.record).fate
