"""Where a loop stands, why, and what to type next."""

from dataclasses import dataclass
from enum import StrEnum

from loopctl.driver.liveness import Drivers
from loopctl.git.program import try_git
from loopctl.loops.discovery import Entry, Loss, find_loops
from loopctl.loops.editing import state_path
from loopctl.loops.model import Standing, Stop
from loopctl.repository import Repository
from loopctl.system.printable import argument


class State(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    NEEDS_YOU = "needs you"
    INTERRUPTED = "interrupted"
    QUEUED = "queued"
    FAILED = "failed"
    CANCELLED = "cancelled"
    DONE = "done"
    ENDED = "ended"
    """The state file is lost, so the outcome is unknown."""
    CORRUPT = "corrupt"


@dataclass(frozen=True)
class Situation:
    state: State
    why: str
    next_command: str
    until: float | None = None
    driver_died: bool = False
    """No person stopped it, so `resume --all` may go on."""
    is_live: bool = False


_STATE_AFTER = {
    Stop.BLOCKED: State.NEEDS_YOU,
    Stop.APPROVAL: State.NEEDS_YOU,
    Stop.BUDGET: State.NEEDS_YOU,
    Stop.STALLED: State.FAILED,
    Stop.FAILED: State.FAILED,
    Stop.ERROR: State.FAILED,
    Stop.INTERRUPTED: State.INTERRUPTED,
    Stop.PAUSED: State.INTERRUPTED,
    Stop.QUEUED: State.QUEUED,
}
_CLOSED_BY_PERSON = ("exited", "cleared")


def situation_of(repo: Repository, entry: Entry, drivers: Drivers) -> Situation:
    record, loop, name = entry.record, entry.loop, argument(entry.id)
    resume = f"loopctl resume {name}"
    if record.standing == Standing.DONE and not entry.problem:
        return Situation(State.DONE, record.reason if record.stop == Stop.DONE else "", f"loopctl clean {name}")
    if (record.mode or (loop and loop.standing is Standing.ACTIVE)) and (driver := drivers.live(entry)):
        return _live(entry, driver)
    if entry.problem:
        line = f"line {entry.problem.line}: " if entry.problem.line else ""
        return Situation(State.CORRUPT, f"{record.state}: {line}{entry.problem.problem}", resume)
    if not loop:
        cause = "was overwritten by another loop" if entry.loss is Loss.OVERWRITTEN else "has vanished"
        return Situation(State.ENDED, f"outcome unknown: its state file {cause}", resume)
    stop = Stop(record.stop) if record.stop else None
    if loop.standing is not Standing.ACTIVE:
        agrees = stop in (Stop(loop.standing), Stop.STALLED, Stop.ERROR) and loop.standing is not Standing.CANCELLED
        state = _STATE_AFTER.get(stop if stop and agrees else Stop(loop.standing), State.CANCELLED)
        why = (record.reason if agrees else "") or loop.reason
        return Situation(state, why, f"{resume} --reopen" if loop.finished else resume)
    if stop in _STATE_AFTER and stop:
        approve = " --approve" if stop is Stop.APPROVAL and loop.step().gate else ""
        died = stop in (Stop.INTERRUPTED, Stop.QUEUED)
        return Situation(_STATE_AFTER[stop], record.reason, resume + approve, driver_died=died)
    if record.driver:
        return Situation(State.INTERRUPTED, "its driver died", resume, driver_died=True)
    if record.mode:
        return Situation(State.RUNNING, "handed to a conversation whose process is unknown", resume)
    if (last := drivers.last_conversation(entry)) and not came_with_clone(repo, entry):
        why = f"its conversation ended: {last.ended or 'the agent died'}"
        return Situation(State.INTERRUPTED, why, resume, driver_died=last.ended not in _CLOSED_BY_PERSON)
    force = " --force" if loop.needs_known_driver and not drivers.is_gone(entry) else ""
    return Situation(State.INTERRUPTED, "no driver found", resume + force)


def next_command(repo: Repository, key: str) -> str:
    entries = (entry for entry in find_loops(repo) if entry.record.key == key)
    return next((situation_of(repo, entry, Drivers(repo)).next_command for entry in entries), "")


def interrupted_loops(repo: Repository) -> list[Entry]:
    entries, drivers = find_loops(repo), Drivers(repo)
    interrupted = (entry for entry in entries if situation_of(repo, entry, drivers).state is State.INTERRUPTED)
    return [entry for entry in interrupted if entry.record.agent or not came_with_clone(repo, entry)]


def came_with_clone(repo: Repository, entry: Entry) -> bool:
    """Whether the state file is committed, and unchanged since."""
    home, path = repo.absolute(entry.record.home), state_path(repo, entry.record)
    return bool(try_git(home, "ls-files", "--", path)) and not try_git(home, "status", "--porcelain", "--", path)


def _live(entry: Entry, driver: str) -> Situation:
    record = entry.record
    follow = f"loopctl logs {argument(entry.id)} -f"
    if record.mode and record.stop == Stop.APPROVAL:
        return Situation(State.NEEDS_YOU, f"answer in {driver}: {record.reason}", follow, is_live=True)
    if record.mode and record.waiting_until:
        return Situation(State.WAITING, record.reason, follow, until=record.waiting_until, is_live=True)
    return Situation(State.RUNNING, f"driven by {driver}", follow, is_live=True)
