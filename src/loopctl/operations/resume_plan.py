"""What a resume would do. Nothing here writes, so every refusal leaves all files as they were."""

import os
from dataclasses import dataclass

from loopctl.agents.base import Agent
from loopctl.agents.conversation_registry import Conversation
from loopctl.checkpoints.history import pinned
from loopctl.config import Config
from loopctl.driver.agent_choice import choose_agent, require_program
from loopctl.driver.lease import busy
from loopctl.driver.liveness import Drivers
from loopctl.driver.modes.interactive import calling_conversation
from loopctl.driver.options import Options
from loopctl.errors import BusyError, NotResumableError, UsageError
from loopctl.loops.discovery import Entry
from loopctl.loops.editing import reread
from loopctl.loops.formats.ralph import plugin as ralph_plugin
from loopctl.loops.model import Choice, Loop, Standing
from loopctl.loops.positions import Position
from loopctl.loops.restore_state import has_saved_state, recall_documents, saved_loop
from loopctl.operations.status import situation_of
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.process_identity import is_alive, pid_of
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose


@dataclass(frozen=True)
class Plan:
    entry: Entry
    choice: Choice
    report: Position
    warnings: tuple[str, ...]
    repairs: tuple[Diagnosis, ...]
    neighbours: tuple[Entry, ...]
    """Other loops with the same worktree or state file."""
    agent: Agent
    conversation: Conversation | None


def plan_resume(
    repo: Repository, config: Config, entry: Entry, entries: list[Entry], options: Options, *, needs_agent: bool
) -> Plan:
    loop = _read(repo, entry, options)
    drivers = Drivers(repo)
    neighbours = tuple(other for other in entries if other is not entry and _overlap(entry, other))
    _check_no_driver(entry, neighbours, drivers, options)
    if options.unattended and not situation_of(repo, entry, drivers).driver_died:
        raise NotResumableError(f"Loop {entry.id} is no longer interrupted", "See `loopctl status`.")
    notices = _recall_missing_documents(repo, loop) if entry.loop else []
    if entry.problem:
        notices.append(f"{entry.problem.message}. Changes made to it since the last checkpoint are set aside")
    gone = options.force or bool(entry.loss) or drivers.is_gone(entry)
    choice = options.choice._replace(driver_is_gone=gone)
    report = loop.resume(choice)
    if options.approve and not loop.step().gate:
        notices.append("Nothing is waiting for approval, so --approve passes no gate")

    agent = choose_agent(config, options, entry.record)
    if options.plugin:
        _check_plugin(loop, agent, options)
    conversation = calling_conversation(repo) if options.here else None
    if conversation and not conversation.agent and not options.plugin:
        notices.append("No hook has fired here, so nothing will start the next step; run `loopctl install-hooks`")
    if needs_agent and options.launch and not options.here:
        require_program(agent)
    notices += [
        f"Checkpoint {kept.id} is pinned: it holds work that may be missing here. See `loopctl diff {kept.id}`"
        for kept in pinned(repo, loop.worktree)
    ]
    return Plan(
        entry, choice, report, (*loop.warnings, *notices), _repairs(repo, loop), neighbours, agent, conversation
    )


def _read(repo: Repository, entry: Entry, options: Options) -> Loop:
    if entry.loop:
        return reread(repo, entry.record)
    restorable = has_saved_state(repo, entry.record)
    if (problem := entry.problem) and not (restorable and options.named):
        if restorable:
            problem.hint = (
                f"Correct the file, or restore the last checkpoint's copy: `loopctl resume {argument(entry.id)}`."
            )
        raise problem
    if entry.record.standing == Standing.DONE and not options.choice.reopen:
        raise NotResumableError(
            f"Loop {entry.id} is done", "Begin a new one with `loopctl start`; `loopctl clean` tidies up."
        )
    return saved_loop(repo, entry.record)


def _overlap(entry: Entry, other: Entry) -> bool:
    return other.worktree == entry.worktree or (bool(entry.loss) and other.record.state == entry.record.state)


def _check_no_driver(entry: Entry, neighbours: tuple[Entry, ...], drivers: Drivers, options: Options) -> None:
    record = entry.record
    if record.run and is_alive(record.driver):
        raise busy(entry.id, f"loopctl (pid {pid_of(record.driver)})", forceable=False)
    if options.force or (entry.finished and not options.choice.reopen):
        return
    if driver := drivers.live(entry):
        raise busy(entry.id, driver, forceable=True)
    for other in neighbours:
        if not other.finished and (driver := drivers.live(other)):
            raise BusyError(
                f"Loop {other.id} runs in the same place as {entry.id}, driven by {driver}",
                f"Wait for it, or stop it with `loopctl cancel {argument(other.id)}`.",
            )


def _recall_missing_documents(repo: Repository, loop: Loop) -> list[str]:
    if not loop.documents or os.path.isdir(loop.documents.folder):
        return []
    remedy = "restoring it from the last checkpoint" if recall_documents(repo, loop) else "making it anew"
    return [f"The session directory {repo.shown(loop.documents.folder)} is missing; {remedy}"]


def _check_plugin(loop: Loop, agent: Agent, options: Options) -> None:
    if agent.name != "claude":
        raise UsageError("--driver ralph-loop needs Claude Code", "Add `--agent claude`.")
    ralph_plugin.check_hand_over(loop, only_own_file=options.here)


def _repairs(repo: Repository, loop: Loop) -> tuple[Diagnosis, ...]:
    lost_home = [] if os.path.isdir(loop.home) or loop.home == loop.worktree else [diagnose(repo, loop.home)]
    damaged = tuple(found for found in (*lost_home, diagnose(repo, loop.worktree, loop.branch)) if not found.healthy)
    for found in damaged:
        if not found.repairable:
            raise as_error(repo, found)
    return damaged
