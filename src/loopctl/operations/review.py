"""Gather what a loop did, for `status ID`: its steps, its commits, its changes, and what looks wrong."""

import os
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from loopctl.config import Config
from loopctl.errors import LoopctlError, explained
from loopctl.loops.base import base_branch
from loopctl.loops.history.at_a_glance import own_record
from loopctl.loops.history.findings import Finding, Kind
from loopctl.loops.history.present_findings import present_findings
from loopctl.loops.history.present_step import read_present_step
from loopctl.loops.model import Standing, Stop
from loopctl.loops.record.store import loop_folder
from loopctl.loops.reviews import Verdict
from loopctl.loops.step_history import Outcome, StepReport, step_reports
from loopctl.operations.diff import diff_tree
from loopctl.operations.loop_changes import LoopChanges, loop_changes
from loopctl.operations.situation import State
from loopctl.operations.status import LoopStatus
from loopctl.repository import Repository
from loopctl.system.started_processes import StartedProcess, started_by


class Commit(NamedTuple):
    id: str
    subject: str


class ChangedFile(NamedTuple):
    path: str
    added: int | None
    deleted: int | None
    """Both count lines, and are None for a binary file."""
    renamed_from: str = ""


@dataclass(frozen=True)
class Work:
    commits: list[Commit] = field(default_factory=list)
    """The oldest first."""
    files: list[ChangedFile] = field(default_factory=list)
    """Committed or not."""
    uncommitted: list[str] = field(default_factory=list)
    checkpoint_id: str = ""
    """The checkpoint that stands in for a missing worktree."""
    problem: str = ""
    """Why git could tell none of this."""


@dataclass(frozen=True)
class Review:
    base: str
    steps: list[StepReport]
    findings: list[Finding]
    work: Work
    own_agent: str = ""
    verdict: Verdict | None = None
    still_running: tuple[StartedProcess, ...] = ()
    """What the loop started, once no driver looks after it."""

    @property
    def names_agents(self) -> bool:
        """Whether it matters who did which step, since not all were done by the loop's own agent."""
        return any(agent != self.own_agent for step in self.steps for agent in step.agents)

    @cached_property
    def findings_by_step(self) -> dict[str, list[Finding]]:
        by_step: dict[str, list[Finding]] = {}
        for finding in self.findings:
            by_step.setdefault(finding.step_id, []).append(finding)
        return by_step


def review_loop(repo: Repository, config: Config, status: LoopStatus) -> Review:
    """Whatever is damaged or missing, the rest is still told."""
    entry = status.entry
    record = own_record(entry)
    steps = [_as_it_stands(repo, status, step) if step.is_current else step for step in step_reports(repo, entry)]
    if not entry.is_identified:
        return Review("", steps, [], Work(problem="nothing says which worktree is this loop's"))
    findings = present_findings(repo, record)
    try:
        with loop_changes(repo, config, entry) as changes:
            work = _work(changes, findings)
    except (LoopctlError, OSError) as error:
        work = Work(problem=explained(error).message)
    is_driven = status.situation.state in (State.RUNNING, State.WAITING) or status.situation.driver
    still_running = () if is_driven else started_by(loop_folder(repo, record.key))
    verdict = entry.loop.verdict() if entry.loop else None
    return Review(base_branch(repo, record), steps, findings, work, record.grants.agent, verdict, still_running)


def _as_it_stands(repo: Repository, status: LoopStatus, step: StepReport) -> StepReport:
    """Only the loop's situation tells what has become of the step that it stands at."""
    if step.outcome not in (Outcome.TO_DO, Outcome.UNFINISHED, Outcome.RAN):
        return step
    record = status.entry.record
    if status.situation.state in (State.RUNNING, State.WAITING):
        began = read_present_step(repo, record).turn_began
        seconds_of_this_turn = max(time.time() - began, 0) if began else 0
        return step._replace(outcome=Outcome.RUNNING, seconds=step.seconds + seconds_of_this_turn)
    if record.seen.standing is Standing.BLOCKED or record.progress.stop is Stop.BLOCKED:
        return step._replace(outcome=Outcome.BLOCKED)
    if status.situation.state is State.FAILED:
        return step._replace(outcome=Outcome.FAILED)
    return step._replace(outcome=Outcome.UNFINISHED) if step.outcome is Outcome.RAN else step


def _work(changes: LoopChanges, findings: list[Finding]) -> Work:
    # git's status also knows of what no tree can show: secrets, large files and work inside a submodule.
    in_status = [path for finding in findings if finding.kind is Kind.UNCOMMITTED for path in finding.paths]
    return Work(
        commits=_commits(changes),
        files=_changed_files(changes),
        uncommitted=sorted({*changes.uncommitted, *in_status}),
        checkpoint_id=changes.checkpoint.id if changes.checkpoint else "",
    )


def _commits(changes: LoopChanges) -> list[Commit]:
    options = ("--reverse", "--topo-order", "--no-show-signature", "-z", "--format=%H %s")
    commits = []
    for line in changes.git.fields("log", *options, changes.tip, f"^{changes.begin}", "--"):
        commit, _, subject = line.partition(" ")
        commits.append(Commit(commit, subject))
    return commits


def _changed_files(changes: LoopChanges) -> list[ChangedFile]:
    listing = diff_tree(changes.git, changes.begin, changes.files, ["--numstat", "-M", "-z"], [], changes.not_work)
    fields = iter(os.fsdecode(listing).split("\0")[:-1])
    files = []
    for line in fields:
        added, deleted, path = line.split("\t", 2)
        renamed_from = ""
        if not path:
            renamed_from, path = next(fields), next(fields)
        files.append(ChangedFile(path, _line_count(added), _line_count(deleted), renamed_from))
    return files


def _line_count(text: str) -> int | None:
    return int(text) if text.isdecimal() else None
