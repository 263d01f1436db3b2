"""Look at loops and worktrees as they are now, for `status` and for whoever else asks where a loop stands."""

import os
from dataclasses import dataclass

from loopctl.checkpoints.history import newest_times
from loopctl.driver.conversation_error import error_that_halted
from loopctl.driver.liveness import Drivers
from loopctl.errors import LoopctlError
from loopctl.git.program import try_git
from loopctl.loops.discovery import LoopEntry, find_loop, find_loops
from loopctl.loops.history.at_a_glance import findings_at_a_glance
from loopctl.loops.history.findings import Finding
from loopctl.loops.locked_editing import state_path
from loopctl.loops.model import Loop, Standing, Stop
from loopctl.loops.pull_request import what_is_published
from loopctl.loops.record.transitions import Record
from loopctl.operations.queue_situation import with_place_in_queue
from loopctl.operations.situation import Cause, LoopFacts, NextMove, Situation, State, situation_of
from loopctl.operations.unlanded_work import WorkSurvey
from loopctl.operations.worktrees_without_loop import orphaned_worktrees
from loopctl.remote.address import has_remote, is_of_named_remote
from loopctl.remote.link import remote_link_of
from loopctl.remote.reasons import taken_over_by
from loopctl.repository import Repository
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees


@dataclass(frozen=True)
class RemoteCopy:
    """What this clone last knew of it. `status` doesn't ask the remote."""

    id: str = ""
    sent_at: float | None = None
    problem: str = ""
    moved_to: str = ""


@dataclass(frozen=True)
class LoopStatus:
    entry: LoopEntry
    situation: Situation
    tokens: int
    last_checkpoint: float | None
    lacks_worktree: bool
    lacks_documents: bool
    pull_request: str = ""
    findings: tuple[Finding, ...] = ()
    remote_copy: RemoteCopy | None = None
    """None where the clone has no remote."""


@dataclass(frozen=True)
class TroubledWorktree:
    path: str
    damage: str | None
    """None for a sound worktree that no loop uses."""


def loop_statuses(repo: Repository, entries: list[LoopEntry], *, afresh: bool = False) -> list[LoopStatus]:
    """With `afresh`, git is asked about each done loop's worktree, also where nothing is known to have changed."""
    drivers = Drivers(repo)
    survey = WorkSurvey(repo, afresh=afresh)
    saved_at = newest_times(repo)
    statuses = []
    for entry in entries:
        loop = entry.loop
        needed = None if entry.finished else loop
        documents = needed.documents if needed else None
        remote_copy = remote_copy_of(repo, entry) if has_remote(repo) else None
        status = LoopStatus(
            entry,
            _unless_moved(present_situation(repo, entry, drivers, survey), remote_copy),
            tokens=max(entry.record.progress.tokens, loop.tokens if loop else 0),
            last_checkpoint=saved_at.get(entry.worktree),
            lacks_worktree=needed is not None and not os.path.isdir(entry.worktree),
            lacks_documents=documents is not None and not os.path.isdir(documents.folder),
            pull_request=what_is_published(repo, entry).url,
            findings=findings_at_a_glance(repo, entry),
            remote_copy=remote_copy,
        )
        statuses.append(status)
    return statuses


def _unless_moved(situation: Situation, copy: RemoteCopy | None) -> Situation:
    if copy is None or not copy.moved_to or situation.state in (State.RUNNING, State.WAITING, State.CORRUPT):
        return situation
    return Situation(State.ELSEWHERE, Cause.STATED, NextMove.ASK_REMOTE, taken_over_by(copy.moved_to))


def remote_copy_of(repo: Repository, entry: LoopEntry) -> RemoteCopy:
    try:
        link = remote_link_of(repo, entry)
        if link and link.address and not is_of_named_remote(repo, link.address):
            return RemoteCopy(link.id, problem=link.problem)
    except LoopctlError as error:
        return RemoteCopy(problem=error.message)
    if link is None:
        return RemoteCopy()
    return RemoteCopy(link.id, link.sent_at or None, link.problem, link.moved_to)


def troubled_worktrees(repo: Repository, entries: list[LoopEntry]) -> list[TroubledWorktree]:
    damaged = {diagnosis.path: diagnosis.summary for diagnosis in damaged_worktrees(repo)}
    troubled = [TroubledWorktree(path, damage) for path, damage in damaged.items()]
    troubled += [TroubledWorktree(path, None) for path in orphaned_worktrees(repo, entries) if path not in damaged]
    return troubled


def find_with_situation(repo: Repository, key: str) -> tuple[LoopEntry, Situation] | None:
    """Return a loop as it stands after a command has changed it, or None if it is gone."""
    entry = find_loop(repo, key)
    if entry is None:
        return None
    return entry, present_situation(repo, entry, Drivers(repo), WorkSurvey(repo, afresh=True))


def interrupted_loops(repo: Repository) -> list[LoopEntry]:
    """Return the interrupted loops that someone has run here. A state file that only came with the clone is none."""
    drivers = Drivers(repo)
    interrupted = []
    for entry in find_loops(repo):
        situation = present_situation(repo, entry, drivers)
        if situation.state is State.INTERRUPTED or situation.cause is Cause.RECORD_DAMAGED:
            interrupted.append(entry)
    return [entry for entry in interrupted if entry.record.grants.agent or not came_with_clone(repo, entry)]


def present_situation(
    repo: Repository, entry: LoopEntry, drivers: Drivers, survey: WorkSurvey | None = None
) -> Situation:
    """Gather a loop's facts, each only where it can matter, since some cost a process.

    Whoever shows a done loop's next move must give a `survey`, since without one its work is not looked at.
    """
    record, loop = entry.record, entry.loop
    is_active = loop is not None and loop.standing is Standing.ACTIVE
    live_driver = drivers.of_loop(entry) if record.is_held or is_active else None

    gate = ""
    if loop and loop.standing is not Standing.DONE and _has_met_gate(record, loop):
        gate = loop.step().gate

    conversation_ending = None
    needs_force = False
    if loop and is_active and not live_driver:
        needs_force = loop.needs_known_driver and not drivers.is_known_to_be_gone(entry)
        if not record.is_held and record.progress.stop in (None, Stop.DONE, Stop.CANCELLED):
            conversation_ending = _conversation_ending(repo, entry, drivers)

    facts = LoopFacts(
        standing=record.seen.standing,
        finished=record.seen.finished,
        loss=entry.loss,
        state_reason=loop.reason if loop else "",
        gate=gate,
        state_is_past_gate=bool(loop and loop.gate_warning),
        record_is_damaged=entry.record_problem is not None,
        record_is_lost=entry.record_is_lost,
        is_of_later_format=entry.is_of_later_format,
        holder=record.holder,
        stop=record.progress.stop,
        reason=record.progress.reason,
        waiting_until=record.progress.waiting_until,
        live_driver=live_driver,
        conversation_error=error_that_halted(repo, record) if live_driver else "",
        conversation_ending=conversation_ending,
        needs_force=needs_force,
        work=survey.work_of(entry) if survey and record.seen.standing is Standing.DONE else None,
    )
    return with_place_in_queue(repo, entry, situation_of(facts))


def _has_met_gate(record: Record, loop: Loop) -> bool:
    return record.progress.stop is Stop.APPROVAL or bool(record.gate_holding(loop))


def _conversation_ending(repo: Repository, entry: LoopEntry, drivers: Drivers) -> str | None:
    conversation = drivers.last_conversation(entry)
    if conversation is None or came_with_clone(repo, entry):
        return None
    return conversation.ended


def came_with_clone(repo: Repository, entry: LoopEntry) -> bool:
    """Whether the state file is committed, and unchanged since."""
    home = repo.absolute(entry.record.seen.home)
    path = state_path(repo, entry.record)
    return bool(try_git(home, "ls-files", "--", path)) and not try_git(home, "status", "--porcelain", "--", path)
