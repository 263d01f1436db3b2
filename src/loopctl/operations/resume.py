"""Applying a resume plan, under the loop's lock, and driving the loop to its next stop."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from loopctl.agents.base import Turn
from loopctl.config import Config
from loopctl.driver import budget
from loopctl.driver.agent_choice import remember_agent
from loopctl.driver.ensure_worktree import NEW_WORKTREE, set_up_worktree
from loopctl.driver.lease import busy, loop_lock, worktree_lock
from loopctl.driver.log import begin_attempt
from loopctl.driver.modes.headless import drive_headless
from loopctl.driver.modes.interactive import bind_here, drive_interactively, next_prompt
from loopctl.driver.options import Options
from loopctl.driver.run import Mode, Run, Stopped, Watcher
from loopctl.driver.turn import settle, ticked_itself
from loopctl.errors import EXIT_UNFINISHED, BusyError, LoopctlError
from loopctl.loops.discovery import Entry, Loss
from loopctl.loops.editing import editing
from loopctl.loops.formats.ralph import plugin as ralph_plugin
from loopctl.loops.model import Stop
from loopctl.loops.record import Record, load_record
from loopctl.loops.restore_state import recall_documents, revive_state
from loopctl.loops.save_state import save_worktree
from loopctl.operations.resume_plan import Plan
from loopctl.repository import Repository
from loopctl.system.process_identity import identify, is_alive
from loopctl.system.process_tree import end_processes
from loopctl.system.signals import Interrupt, hold_signals
from loopctl.worktrees.diagnose.diagnose import verify_worktree
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.repair import repair


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    stop: Stop | None = None
    """None when a conversation carries on."""
    reason: str = ""
    prompt: str = ""


@contextmanager
def holding(repo: Repository, entry: Entry) -> Iterator[Callable[[], None]]:
    """Gives a function that frees the locks early."""
    with ExitStack() as locks:
        if entry.record.key:
            try:
                locks.enter_context(loop_lock(repo, entry.record.key, entry.id))
            except BusyError:
                raise busy(entry.id, "another loopctl", forceable=False) from None
            locks.enter_context(worktree_lock(repo, entry.worktree))
        yield locks.close


def restore(repo: Repository, config: Config, plan: Plan, watcher: Watcher) -> list[Receipt]:
    """Bring back the worktree and the state, with nothing left running in them."""
    for record in (entry.record for entry in (plan.entry, *plan.neighbours)):
        if record.run and record.driver and not is_alive(record.driver) and end_processes(record.run, record.child):
            watcher.line(f"Stopped the agent that the last driver of {record.id} left running")
    receipts = [repair(repo, config, damage, progress=watcher.line) for damage in plan.repairs]
    for receipt in receipts:
        for line in receipt.lines():
            watcher.line(line)
    if plan.entry.loss is Loss.OVERWRITTEN:
        for other in plan.neighbours:
            if other.loop and other.record.state == plan.entry.record.state and os.path.isdir(other.worktree):
                save_worktree(repo, config, other.worktree, reason="displaced")
    if plan.entry.loss:
        watcher.line(revive_state(repo, plan.entry.record))
    return receipts


def claim(
    repo: Repository, config: Config, plan: Plan, receipts: list[Receipt], options: Options, watcher: Watcher
) -> Run:
    """Write the resumed state, with this process as its driver."""
    rebuilt = [
        receipt.path
        for damage, receipt in zip(plan.repairs, receipts, strict=True)
        if damage.path == plan.entry.worktree
    ]
    worktree = rebuilt[0] if rebuilt else plan.entry.worktree
    verify_worktree(repo, worktree, plan.entry.branch)
    ralph_plugin.take_back(worktree)
    with editing(repo, plan.entry.record) as (loop, record):
        if record.stop in (Stop.DONE, Stop.CANCELLED, Stop.FAILED) and record.began != loop.began:
            vars(record).update(vars(Record(record.key)))  # A new loop under an old name inherits nothing.
        if loop.documents and not os.path.isdir(loop.documents.folder):
            recall_documents(repo, loop)
            loop.documents.flush()
            os.makedirs(loop.documents.folder, exist_ok=True)
        loop.move_worktree(worktree)
        loop.resume(plan.choice)
        _remember(record, plan, options)
        if rebuilt and not record.set_up_for:
            record.set_up_for = NEW_WORKTREE
        record.driver, record.run, record.mode = identify(os.getpid()), os.urandom(8).hex(), _mode(plan, options)
        record.stop = record.reason = record.approved = record.child = ""
        # A person who types `resume` has the last word on what is complete.
        record.verified_step = record.verified_step if options.unattended else ""
        record.step_turns = record.idle_turns = record.errors = record.cut_offs = 0
    begin_attempt(repo, record.key)
    run = Run(repo, config, record, watcher)
    for line in (line for receipt in receipts for line in receipt.lines()):
        run.log.write(line)
    return run


def drive(
    run: Run,
    plan: Plan,
    options: Options,
    hook_commands: Callable[[str], Mapping[str, str]],
    let_go: Callable[[], None],
) -> Outcome:
    """However it ends, the loop is left checkpointed, with the reason on record."""
    try:
        if options.approve and run.active_loop().step().gate:
            run.approve()
        if plan.conversation:
            return Outcome(0, prompt=bind_here(run, plan.conversation))
        if not options.launch:
            return _prepare(run, options)
        if run.record.mode == Mode.CONVERSATION:
            drive_interactively(run, plan.agent, hook_commands(plan.agent.name), let_go)
            run.say(f"{plan.agent.title} can't be opened with loopctl's hooks here, so it runs headless")
            with run.edit_record() as record:
                record.mode = Mode.HEADLESS
        _verify_last_tick(run)
        drive_headless(run, plan.agent)
    except Stopped as stopped:
        hold_signals()
        ending = run.release(stopped.why, stopped.reason) if run.is_still_ours() else stopped
        return Outcome(0 if ending.why is Stop.DONE else EXIT_UNFINISHED, ending.why, ending.reason)
    except Interrupt as interrupt:
        return _after_signal(run, interrupt)
    except (LoopctlError, OSError) as error:
        hold_signals()
        with suppress(LoopctlError, OSError):
            if run.is_still_ours():
                run.release(Stop.ERROR, str(error))
        raise


def _verify_last_tick(run: Run) -> None:
    """The agent may have ticked its step off just before its driver was killed."""
    if ticked_itself(run):
        set_up_worktree(run)
        step, prompt = run.begin_turn()
        settle(run, step, prompt, Turn(), ticked=True)


def _after_signal(run: Run, interrupt: Interrupt) -> Outcome:
    end_processes(run.record.run, run.record.child)
    if (stored := load_record(run.repo, run.record.key)).stop == Stop.APPROVAL:
        why, reason = Stop.APPROVAL, stored.reason  # It still waits for the person, so `resume --all` leaves it.
    elif interrupt.signal.name == "SIGINT":
        why, reason = Stop.PAUSED, "stopped with Ctrl-C"
    else:
        why, reason = Stop.INTERRUPTED, f"stopped by {interrupt.signal.name}"
    ending = run.release(why, reason, notify=why is not Stop.APPROVAL) if run.is_still_ours() else Stopped(why, reason)
    exit_code = 128 + interrupt.signal if ending.why is why else 0 if ending.why is Stop.DONE else EXIT_UNFINISHED
    return Outcome(exit_code, ending.why, ending.reason)


def _prepare(run: Run, options: Options) -> Outcome:
    set_up_worktree(run)
    prompt = next_prompt(run)[1]
    why = Stop(run.record.stop or (Stop.QUEUED if options.starting else Stop.PAUSED))
    ending = run.release(why, run.record.reason or "prepared by --no-launch", notify=False)
    return Outcome(0, ending.why, ending.reason, prompt)


def _mode(plan: Plan, options: Options) -> Mode:
    if options.plugin:
        return Mode.PLUGIN
    opens_interface = options.interactive and options.launch and plan.agent.hook_events
    return Mode.CONVERSATION if options.here or opens_interface else Mode.HEADLESS


def _remember(record: Record, plan: Plan, options: Options) -> None:
    record.may_push |= options.may_push
    record.verify = record.verify if options.verify is None else options.verify
    if options.verify is not None and not options.starting:
        record.step_verify = {}
    record.setup = record.setup if options.setup is None else options.setup
    if not options.unattended:
        record.search_path = os.environ.get("PATH", "")
    budget.start_budget(record, options.limits, restart_clock=not options.unattended or record.stop == Stop.QUEUED)
    if (options.launch and not options.here) or options.agent or options.agent_command or options.arguments is not None:
        remember_agent(record, plan.agent, options)
    if options.fresh or (record.mode and not record.run):
        record.conversation = ""
