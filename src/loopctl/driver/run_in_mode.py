"""Drive a claimed loop in the mode that was asked for, and release it however that ends."""

import signal
from contextlib import suppress
from dataclasses import dataclass

from loopctl.agents.conversation_registry import Conversation
from loopctl.driver import approval_gates
from loopctl.driver.agent_check import look_over_agents
from loopctl.driver.begin_after import begin_after_predecessor
from loopctl.driver.ending import Ending, Stopped
from loopctl.driver.events import FellBackToHeadless
from loopctl.driver.lease import Lease
from loopctl.driver.lending import lend_what_commands_cite
from loopctl.driver.modes.headless import drive_headless, take_turn
from loopctl.driver.modes.here import hand_to_conversation
from loopctl.driver.modes.interactive import drive_interactively
from loopctl.driver.modes.ralph_plugin import take_turn_through_plugin
from loopctl.driver.options import Options
from loopctl.driver.prepare_turn import prepare_turn
from loopctl.driver.release import end_started_processes, release, report_left_running
from loopctl.driver.roster import agent_at_work
from loopctl.driver.run import Run
from loopctl.driver.turn_hooks import HookCommands
from loopctl.driver.verify_check import check_verify_commands
from loopctl.errors import LoopctlError
from loopctl.loops.model import Stop
from loopctl.loops.record.store import load_record
from loopctl.system.signals import Interrupt, hold_signals
from loopctl.system.versioned_json import DamagedRecordError


@dataclass(frozen=True)
class Outcome:
    ending: Ending | None
    """None when a conversation carries the loop on."""
    prompt: str = ""
    """The next turn's, where no agent was launched to take it."""
    caused_by: signal.Signals | None = None


def run_in_mode(
    run: Run,
    options: Options,
    conversation: Conversation | None,
    lease: Lease,
    hook_commands: HookCommands,
) -> Outcome:
    """Drive the loop to its next stop. `conversation` is the caller's, for `--here`."""
    try:
        try:
            return _drive(run, options, conversation, lease, hook_commands)
        except Stopped as stopped:
            hold_signals()
            return Outcome(_release_if_ours(run, stopped.ending))
        except Interrupt as interrupt:
            return _after_signal(run, interrupt.signal)
    except DamagedRecordError:
        hold_signals()
        run.checkpoint(str(Stop.ERROR))  # The loop can't be released without its record, but its work can be saved.
        raise
    except (LoopctlError, OSError) as error:
        hold_signals()
        run.repo.insist_on_presence()  # If it is gone, that is the cause, and there is nothing to release.
        with suppress(LoopctlError, OSError):
            _release_if_ours(run, Ending(Stop.ERROR, str(error)))
        raise
    finally:
        if options.launches_agent:
            report_left_running(run)


def _drive(
    run: Run,
    options: Options,
    conversation: Conversation | None,
    lease: Lease,
    hook_commands: HookCommands,
) -> Outcome:
    """Returns only where no agent is launched. A mode that launches one ends by raising Stopped."""
    if not options.starting and not options.unattended:
        lend_what_commands_cite(run)
        check_verify_commands(run)
    if run.record.grants.waits_for:
        begin_after_predecessor(run, options)
    if options.approve and run.active_loop().step().gate:
        approval_gates.approve(run)
    if options.launch:
        look_over_agents(run, options, conversation)
    if conversation:
        return Outcome(None, hand_to_conversation(run, conversation))
    if not options.launch:
        return _only_prepare(run, options)
    if run.record.conversation_drives:
        drive_interactively(run, hook_commands, lease)
        # That returns only if the agent can't be opened with our hooks.
        _fall_back_to_headless(run)
    take = take_turn_through_plugin if run.record.plugin_drives else take_turn
    return drive_headless(run, hook_commands, take)


def _only_prepare(run: Run, options: Options) -> Outcome:
    prepared = prepare_turn(run, agent_asks_at_gates=True)
    progress = run.record.progress
    if progress.stop:
        ending = Ending(progress.stop, progress.reason)
    else:
        ending = Ending(Stop.QUEUED if progress.never_ran else Stop.PAUSED, "prepared by --no-launch")
    return Outcome(release(run, ending, quietly=True), prepared.prompt)


def _fall_back_to_headless(run: Run) -> None:
    run.emit(FellBackToHeadless(agent_at_work(run).title))
    with run.edit_record() as record:
        record.fall_back_to_headless()


def _after_signal(run: Run, number: signal.Signals) -> Outcome:
    end_started_processes(run.record)
    stored = load_record(run.repo, run.record.key).progress
    if stored.stop is Stop.APPROVAL:
        wanted = Ending(Stop.APPROVAL, stored.reason)  # It still waits for the person, so `resume --all` leaves it.
    elif number is signal.SIGINT:
        wanted = Ending(Stop.PAUSED, "stopped with Ctrl-C")
    else:
        wanted = Ending(Stop.INTERRUPTED, f"stopped by {number.name}")
    ending = _release_if_ours(run, wanted, quietly=wanted.why is Stop.APPROVAL)
    if ending.why is not wanted.why:
        return Outcome(ending)  # The state file had ended the loop already, as `cancel` does before it signals.
    return Outcome(ending, caused_by=number)


def _release_if_ours(run: Run, ending: Ending, *, quietly: bool = False) -> Ending:
    """A conversation's hook may have released the loop, and another driver may hold it by now."""
    return release(run, ending, quietly=quietly) if run.catch_up() else ending
