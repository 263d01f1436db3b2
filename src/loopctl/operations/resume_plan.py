"""Work out what a resume would do. Nothing here writes, so every refusal leaves all files as they were."""

import os
from dataclasses import dataclass

from loopctl.agents.base import Agent
from loopctl.agents.conversation_registry import Conversation
from loopctl.checkpoints.history import pinned
from loopctl.config import Config
from loopctl.driver.agent_choice import choose_agent
from loopctl.driver.event_listener import ANSWER_SECONDS, Listener
from loopctl.driver.events import Event
from loopctl.driver.lease import already_driven
from loopctl.driver.liveness import Drivers, live_loopctl
from loopctl.driver.modes.here import calling_conversation
from loopctl.driver.modes.ralph_plugin import check_plugin_can_drive
from loopctl.driver.options import Options
from loopctl.driver.plan_following import follow, read_plan_of
from loopctl.errors import BusyError, NotResumableError
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.loops.live_plan.present_plan import PresentPlan
from loopctl.loops.locked_editing import later_format_error, reread
from loopctl.loops.messages import checked_text
from loopctl.loops.model import Loop, ResumeChoice, Standing, Stop
from loopctl.loops.planned_tasks import Moment
from loopctl.loops.record.transitions import Record
from loopctl.loops.restore_state import has_saved_state, recall_documents, saved_loop
from loopctl.loops.resume_positions import Position, TaskPosition
from loopctl.loops.selection import NoLoopError
from loopctl.operations.loop_messages import messages_of
from loopctl.operations.status import present_situation
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose


@dataclass(frozen=True)
class ResumePlan:
    entry: LoopEntry
    loop: Loop
    """As it will be once resumed, in memory only."""
    choice: ResumeChoice
    position: Position
    warnings: tuple[str, ...]
    repairs: tuple[Diagnosis, ...]
    neighbours: tuple[LoopEntry, ...]
    """Other loops with the same worktree or state file."""
    agent: Agent
    conversation: Conversation | None
    """The caller's, for `--here`."""
    plan_file: PresentPlan | None
    """The user's plan, where the loop follows one and it could be read."""
    news_of_plan: tuple[Event, ...]
    message: str = ""
    """What the user gave with `-m`."""
    message_is_task: bool = False
    """Whether it becomes a follow-up task, rather than stand in every prompt."""


def plan_resume(
    repo: Repository, config: Config, chosen: LoopEntry, options: Options, listener: Listener
) -> ResumePlan:
    # The loop may have changed while its lock was being taken, so it is read again.
    entries = find_loops(repo)
    entry = _same_loop(chosen, entries)
    neighbours = tuple(other for other in entries if other is not entry and _share_a_place(entry, other))
    message = "" if options.message is None else checked_text(options.message)
    follows_up = may_follow_up(message, options.choice) and entry.record.seen.standing is Standing.DONE
    reopen = options.choice.reopen or follows_up or _ask_to_reopen(entry, listener)

    _check_record(entry, options)
    loop = reread(repo, entry.record) if entry.loop else _last_saved(repo, entry, named=options.named, reopen=reopen)
    messages_of(repo, loop, entry.record)  # If they are damaged, that is a refusal.
    plan_file, news_of_plan = read_plan_of(loop, entry.record, typed=options.is_typed_resume)
    if plan_file:
        followed = follow(loop, entry.record, plan_file, Moment.BETWEEN_TASKS, typed=options.is_typed_resume)
        news_of_plan = followed.news
        reopen = reopen or (loop.finished and followed.has_new_task)
    drivers = Drivers(repo)
    _check_no_driver(entry, neighbours, drivers, force=options.force, reopen=reopen)
    if options.unattended and not present_situation(repo, entry, drivers).may_resume_unattended:
        raise NotResumableError(f"Loop {entry.id} is no longer interrupted", "See `loopctl status`.")

    warnings = _recall_missing_documents(repo, loop) if entry.loop else []
    warnings += _what_is_set_aside(entry)
    driver_is_gone = options.force or _driver_is_gone(entry, drivers)
    choice = options.choice._replace(reopen=reopen, driver_is_gone=driver_is_gone)
    message_is_task = may_follow_up(message, choice) and loop.follow_up(message)
    if ask_for_review(loop, options):
        choice = choice._replace(reopen=True)
    position = _resume_in_memory(loop, choice, entry.record, message)

    agent = choose_agent(config, options, entry.record.grants)
    if options.plugin:
        check_plugin_can_drive(loop, agent, here=options.here)
    conversation = calling_conversation(repo) if options.here else None
    warnings += _what_will_not_happen(loop, options, conversation)
    warnings += _pinned_work(repo, loop)
    repairs = _repairs(repo, loop, entry.record.grants.base_branch)
    return ResumePlan(
        entry=entry,
        loop=loop,
        choice=choice,
        position=position,
        warnings=(*loop.warnings, *warnings),
        repairs=repairs,
        neighbours=neighbours,
        agent=agent,
        conversation=conversation,
        plan_file=plan_file,
        news_of_plan=news_of_plan,
        message=message,
        message_is_task=message_is_task,
    )


def may_follow_up(message: str, choice: ResumeChoice) -> bool:
    """Tell whether a loop with nothing left to do takes the message as more work. With a chosen task it is for that."""
    return bool(message) and choice.task_number is None and choice.task_index is None


def ask_for_review(loop: Loop, options: Options) -> bool:
    """Apply `--review` or `--no-review`, and return whether that gave a finished loop a review to do."""
    runs_chosen_task = options.choice.task_number is not None or options.choice.task_index is not None
    if options.reviews is None or (options.reviews and runs_chosen_task):
        return False
    if options.unattended and not loop.listed_tasks():
        return False  # `resume --all --review` is for those of its loops that have tasks.
    return loop.ask_for_review(wanted=options.reviews)


def _resume_in_memory(loop: Loop, choice: ResumeChoice, record: Record, message: str) -> Position:
    try:
        position = loop.resume(choice)
    except NotResumableError as refusal:
        if message:
            refusal.hint += "\nThe message was not kept, so give -m again."
        raise
    was_queued = record.progress.never_ran or record.progress.stop is Stop.QUEUED
    if was_queued and isinstance(position, TaskPosition) and position.was_interrupted:
        return position._replace(was_queued=True)
    return position


def _same_loop(chosen: LoopEntry, entries: list[LoopEntry]) -> LoopEntry:
    for entry in entries:
        if entry.record.key == chosen.record.key and entry.record.seen.state_file == chosen.record.seen.state_file:
            return entry
    raise NoLoopError(f"Loop {chosen.id} has just been removed", "See `loopctl status`.")


def _share_a_place(entry: LoopEntry, other: LoopEntry) -> bool:
    if other.worktree == entry.worktree:
        return True
    return entry.loss is not None and other.record.seen.state_file == entry.record.seen.state_file


def _ask_to_reopen(entry: LoopEntry, listener: Listener) -> bool:
    if not entry.loop or not entry.finished or entry.loop.standing is Standing.DONE:
        return False
    return listener.confirm(
        f"Loop {entry.id} has ended with the status {entry.loop.status}. Reopen it?", ANSWER_SECONDS
    )


def _check_record(entry: LoopEntry, options: Options) -> None:
    """Going on from the record's copy takes the loop's ID, as for lost state. Without a copy it takes `--verify`."""
    if entry.is_of_later_format:
        raise later_format_error(entry.record)
    problem = entry.record_problem
    if problem is None:
        return
    name = argument(entry.id)
    if not entry.record_is_lost:
        if options.named:
            return
        problem.hint = f"Go on from the copy that loopctl keeps: `loopctl resume {name}`."
        raise problem
    if not entry.loop:
        problem.hint = f"Its state file is lost too. `loopctl clean {name}` archives what checkpoints hold of it."
        raise problem
    if options.verify is None or options.unattended:
        problem.hint = (
            "It held the loop's verify commands, agent and limits. There is no good copy, so give them again:\n"
            f"`loopctl resume {name} --verify CMD`, with `--verify ''` if there was none.\n"
            "It named the loop's processes too, so first end any agent of it that is still running."
        )
        raise problem


def _last_saved(repo: Repository, entry: LoopEntry, *, named: bool, reopen: bool) -> Loop:
    """Return a loop whose state is lost as it was last checkpointed, if that is what the user wants."""
    if problem := entry.state_problem:
        if not has_saved_state(repo, entry.record):
            raise problem
        if not named:
            restore = f"loopctl resume {argument(entry.id)}"
            problem.hint = f"Correct the file, or restore the last checkpoint's copy: `{restore}`."
            raise problem
    if entry.record.seen.standing is Standing.DONE and not reopen:
        raise NotResumableError(
            f"Loop {entry.id} is done", "Begin a new one with `loopctl start`; `loopctl clean` tidies up."
        )
    return saved_loop(repo, entry.record)


def _check_no_driver(
    entry: LoopEntry, neighbours: tuple[LoopEntry, ...], drivers: Drivers, *, force: bool, reopen: bool
) -> None:
    if driver := live_loopctl(entry.record):
        raise already_driven(entry.id, str(driver), forceable=False)
    if force:
        return
    if entry.finished and not reopen:
        return  # It is about to be refused for that, which says more than that an agent is open there.
    if driver := drivers.of_loop(entry):
        raise already_driven(entry.id, str(driver), forceable=True)
    for other in neighbours:
        if not other.finished and (driver := drivers.of_loop(other)):
            raise BusyError(
                f"Loop {other.id} runs in the same place as {entry.id}, driven by {driver}",
                f"Wait for it, or stop it with `loopctl cancel {argument(other.id)}`.",
            )


def _driver_is_gone(entry: LoopEntry, drivers: Drivers) -> bool:
    """No driver goes on without the loop's state."""
    return entry.loss is not None or drivers.is_known_to_be_gone(entry)


def _recall_missing_documents(repo: Repository, loop: Loop) -> list[str]:
    if not loop.documents or os.path.isdir(loop.documents.folder):
        return []
    recalled = recall_documents(repo, loop)
    remedy = "restoring it from the last checkpoint" if recalled else "making it anew"
    return [f"The session directory {repo.shown(loop.documents.folder)} is missing; {remedy}"]


def _what_is_set_aside(entry: LoopEntry) -> list[str]:
    warnings = []
    if entry.state_problem:
        warnings.append(f"{entry.state_problem.message}. Changes made to it since the last checkpoint are set aside")
    if entry.record_problem:
        source = "only what this command gives it" if entry.record_is_lost else "loopctl's copy of it"
        warnings.append(f"{entry.record_problem.message}. The loop goes on with {source}")
    return warnings


def _what_will_not_happen(loop: Loop, options: Options, conversation: Conversation | None) -> list[str]:
    warnings = []
    if options.approve and not loop.step().gate:
        warnings.append("Nothing is waiting for approval, so --approve passes no gate")
    if options.message and loop.step().gate and not options.approve:
        warnings.append("The message is kept, but passes no gate: the agent gets it once you approve")
    if loop.gate_warning and not options.approve:
        warnings.append(loop.gate_warning)
    if conversation and not conversation.agent and not options.plugin:
        warnings.append("No hook has fired here, so nothing will start the next step; run `loopctl install-hooks`")
    return warnings


def _pinned_work(repo: Repository, loop: Loop) -> list[str]:
    return [
        f"Checkpoint {checkpoint.id} is pinned: it holds work that may be missing here. "
        f"See `loopctl diff {checkpoint.id}`"
        for checkpoint in pinned(repo, loop.worktree)
    ]


def _repairs(repo: Repository, loop: Loop, base_branch: str) -> tuple[Diagnosis, ...]:
    diagnoses = []
    if loop.home != loop.worktree and not os.path.isdir(loop.home):
        diagnoses.append(diagnose(repo, loop.home))
    diagnoses.append(diagnose(repo, loop.worktree, loop.branch, check_files=True, loops_base=base_branch))
    damaged = tuple(diagnosis for diagnosis in diagnoses if not diagnosis.healthy)
    for diagnosis in damaged:
        if not diagnosis.repairable:
            raise as_error(repo, diagnosis)
    return damaged
