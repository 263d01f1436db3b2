"""Carry out a resume: take the lease, bring back what was lost, claim the loop, and drive it to its next stop."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from loopctl.config import Config
from loopctl.driver.agent_choice import require_named_programs, require_program
from loopctl.driver.event_listener import Listener
from loopctl.driver.events import LeftoverAgentEnded, RepairProgressed, StateRestored, WorktreeRepaired
from loopctl.driver.lease import Lease
from loopctl.driver.liveness import live_loopctl
from loopctl.driver.log import begin_attempt
from loopctl.driver.options import Options
from loopctl.driver.plan_following import follow, remember
from loopctl.driver.plugin_silencing import remove_handed_over_step
from loopctl.driver.release import end_started_processes
from loopctl.driver.run import Run
from loopctl.driver.run_in_mode import Outcome, run_in_mode
from loopctl.driver.turn_hooks import HookCommands
from loopctl.errors import BusyError
from loopctl.loops.discovery import LoopEntry, Loss
from loopctl.loops.history.findings import Finding
from loopctl.loops.history.present_findings import present_findings
from loopctl.loops.locked_editing import editing, replace_lost_record
from loopctl.loops.messages import read_messages, write_messages
from loopctl.loops.model import Loop, Standing, Stop
from loopctl.loops.planned_tasks import Moment
from loopctl.loops.record.holder import LaunchedConversation, LoopctlHolder, OurProcess
from loopctl.loops.record.transitions import Record
from loopctl.loops.restore_state import recall_documents, restore_state
from loopctl.loops.save_state import save_worktree
from loopctl.operations.loop_messages import forget_earlier_loop, open_question
from loopctl.operations.remembered_flags import grants_after
from loopctl.operations.resume_plan import ResumePlan, ask_for_review, may_follow_up, plan_resume
from loopctl.remote.address import has_remote
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.process_identity import identify, is_alive
from loopctl.system.signals import signals_raise
from loopctl.worktrees.diagnose.diagnose import verify_worktree
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.repair import repair

Reporter = Callable[[ResumePlan], list[str]]
"""Tells the user where the loop goes on, and returns those lines, with which the attempt's log begins."""


@dataclass(frozen=True)
class Resumed:
    plan: ResumePlan
    receipts: list[Receipt]
    outcome: Outcome
    record: Record
    worktree: str

    def findings(self) -> list[Finding]:
        return present_findings(self.plan.loop.repo, self.record)


def resume(
    repo: Repository,
    config: Config,
    chosen: LoopEntry,
    options: Options,
    listener: Listener,
    report: Reporter,
    hook_commands: HookCommands,
) -> Resumed:
    _explain_if_driven(chosen, options)
    with signals_raise(), Lease(repo, chosen) as lease:
        plan = plan_resume(repo, config, chosen, options, listener)
        if options.launches_agent:
            require_program(plan.agent)
            require_named_programs(options)

        keeper = None
        if has_remote(repo):
            from loopctl.driver.remote_lease import keeping_lease  # Without a remote, these imports are spared.

            keeper = lease.extend_to(keeping_lease(repo, config, plan.entry, listener, offline=options.offline))
        _end_leftover_agents(plan, listener)
        receipts = _repair_worktrees(repo, config, plan, listener)
        if plan.entry.loss:
            _restore_state(repo, config, plan, listener)
        if plan.entry.record_is_lost:
            replace_lost_record(repo, plan.loop, options.verify or "")
        report_lines = report(plan)

        record = _claim(repo, plan, receipts.get(plan.entry.worktree), options)
        begin_attempt(repo, record.key)
        run = Run(repo, config, record, listener, unattended=options.unattended)
        for receipt in receipts.values():
            run.log.show(WorktreeRepaired(receipt))
        run.log.write(report_lines)
        for event in plan.news_of_plan:
            run.emit_once(event)
        run.keeper = keeper
        if keeper and options.launches_agent:
            run.checkpoint("resume")  # Only what a checkpoint holds can be published.
            keeper.start()
        outcome = run_in_mode(run, options, plan.conversation, lease, hook_commands)
    return Resumed(plan, list(receipts.values()), outcome, run.record, run.worktree)


def _explain_if_driven(entry: LoopEntry, options: Options) -> None:
    """The lease would refuse these too, but with no word on how to get what the flag was for."""
    if not live_loopctl(entry.record):
        return
    name = argument(entry.id)
    if options.message is not None:
        raise BusyError(
            f"Loop {entry.id} is under way already, and the message was not sent",
            f"Send it with `loopctl tell {name} TEXT`.",
        )
    if options.force and entry.record.grants.waits_for:
        raise BusyError(
            f"Loop {entry.id} is waiting for {entry.record.grants.after_id} in another process",
            f"To begin it now: `loopctl cancel {name}`, then `loopctl resume {name} --reopen --force`.",
        )


def _end_leftover_agents(plan: ResumePlan, listener: Listener) -> None:
    for entry in (plan.entry, *plan.neighbours):
        holder = entry.record.holder
        driver_died = isinstance(holder, LoopctlHolder) and not is_alive(holder.process)
        if driver_died and end_started_processes(entry.record):
            listener.show(LeftoverAgentEnded(entry.record.id))


def _repair_worktrees(repo: Repository, config: Config, plan: ResumePlan, listener: Listener) -> dict[str, Receipt]:
    """Returns the receipts by each worktree's former path, since a repair may find that it has moved."""
    receipts = {}
    for diagnosis in plan.repairs:
        receipt = repair(repo, config, diagnosis, progress=lambda text: listener.show(RepairProgressed(text)))
        listener.show(WorktreeRepaired(receipt))
        receipts[diagnosis.path] = receipt
    return receipts


def _restore_state(repo: Repository, config: Config, plan: ResumePlan, listener: Listener) -> None:
    if plan.entry.loss is Loss.OVERWRITTEN:
        # The loop that took the file is about to lose it in turn, and must be able to get it back.
        for other in plan.neighbours:
            took_the_file = other.loop and other.record.seen.state_file == plan.entry.record.seen.state_file
            if took_the_file and os.path.isdir(other.worktree):
                save_worktree(repo, config, other.worktree, reason="displaced")
    restored = restore_state(repo, plan.entry.record)
    listener.show(StateRestored(repo.shown(restored.path), restored.displaced_to))


def _claim(repo: Repository, plan: ResumePlan, repaired: Receipt | None, options: Options) -> Record:
    """Write the resumed state, with this process as its driver."""
    worktree = repaired.path if repaired else plan.entry.worktree
    verify_worktree(repo, worktree, plan.entry.branch)
    remove_handed_over_step(worktree)
    with editing(repo, plan.entry.record) as (loop, record):
        forget_earlier_loop(loop, record)
        if loop.documents and not os.path.isdir(loop.documents.folder):
            recall_documents(repo, loop)
            loop.documents.flush()
            os.makedirs(loop.documents.folder, exist_ok=True)
        loop.move_worktree(worktree)
        if plan.plan_file:
            followed = follow(loop, record, plan.plan_file, Moment.BETWEEN_TASKS, typed=options.is_typed_resume)
            remember(loop, record, plan.plan_file, followed)
        follows_up = bool(plan.message) and loop.standing is Standing.DONE
        _resume_with_message(loop, record, plan, options)

        record.grant(grants_after(record.grants, options, plan.agent, os.environ.get("PATH", "")))
        # The clock runs on through crashes, but not while a loop waits in the queue.
        restart_clock = not options.unattended or record.progress.stop is Stop.QUEUED
        limits = options.limits
        if follows_up and not limits:
            limits = dict(record.grants.limits)  # The finished run's limits begin anew, with nothing spent.
        record.start_budget(limits, time.time(), restart_clock=restart_clock)
        if options.agent:
            record.give_turns_to(options.agent)  # Otherwise a stand-in would keep the step that it has begun.
        if options.fresh:
            record.forget_conversation()
        if repaired:
            record.require_set_up()
        # A person who types `resume` has the last word on what is complete.
        record.claim(_this_process(plan, options), trust_ticks=not options.unattended)
    return record


def _resume_with_message(loop: Loop, record: Record, plan: ResumePlan, options: Options) -> None:
    """Move the loop to its resume point. The message is stored before the state, so no turn can begin without it."""
    question = open_question(loop, record)
    is_task = may_follow_up(plan.message, plan.choice) and loop.follow_up(plan.message)
    ask_for_review(loop, options)
    loop.resume(plan.choice)
    if plan.message and not is_task:
        messages = read_messages(loop.repo, record.key)
        write_messages(loop.repo, record.key, messages.with_added(plan.message, question))


def _this_process(plan: ResumePlan, options: Options) -> LoopctlHolder:
    process = identify(os.getpid())
    mark = os.urandom(8).hex()
    if options.plugin:
        return OurProcess(process, mark, through_plugin=True)
    opens_interface = options.interactive and options.launch and bool(plan.agent.hook_events)
    if opens_interface or options.here:
        return LaunchedConversation(process, mark)
    return OurProcess(process, mark)
