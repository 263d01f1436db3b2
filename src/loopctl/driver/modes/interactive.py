"""Open the agent's own interface on the terminal and stay beside it.

Its stop hook starts each turn after the first. What no hook can do is done here: nothing can be typed into the
interface, so to go on after an error or with another agent, it is closed and one is opened again.
"""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loopctl.agents.base import Command
from loopctl.driver.child_process import start_on_terminal
from loopctl.driver.ending import Stopped
from loopctl.driver.ensure_worktree import ensure_worktree
from loopctl.driver.event_listener import Listener
from loopctl.driver.events import Event, LeaseLapsed, LeaseRegained, StillWaiting, WaitEnded
from loopctl.driver.finish_turn import take_back_tick
from loopctl.driver.launch_context import launch_for
from loopctl.driver.lease import Lease
from loopctl.driver.message_delivery import note_given_in_prompt
from loopctl.driver.modes.in_conversation import binding_variable
from loopctl.driver.modes.sitting import Closed, Sitting
from loopctl.driver.prepare_turn import PreparedTurn, prepare_turn
from loopctl.driver.roster import agent_at_work, is_stand_in
from loopctl.driver.run import Run
from loopctl.driver.turn_hooks import HookCommands
from loopctl.driver.waiting import wait_for_next_turn
from loopctl.errors import LoopctlError
from loopctl.loops.model import Stop
from loopctl.system.borrowed_terminal import borrow_terminal
from loopctl.system.process_identity import identify
from loopctl.system.process_tree import end_processes
from loopctl.system.terminal_modes import remember_terminal


def drive_interactively(run: Run, hook_commands: HookCommands, lease: Lease) -> None:
    """Raises Stopped when the person leaves the agent. Returns only if an agent can't be opened with our hooks."""
    deletions = 0
    while deletions <= run.config.error_retries:
        wait_for_next_turn(run, None)
        prepared = prepare_turn(run)
        agent = agent_at_work(run)
        launch = launch_for(run, agent)
        try:
            command = agent.interactive(launch, prepared.prompt, hook_commands(agent.name))
        except LoopctlError:
            if not is_stand_in(run, prepared.step):
                raise
            return  # Headless, its refusal is a turn's result, and the loop goes on without it.
        if not command:
            return
        with _opened(run, command, launch.start_folder, prepared) as process:
            closed = Sitting(run, agent, process, lease).stay_beside()
        if closed is Closed.WORKTREE_DELETED:
            deletions += 1
            _abandon_turn(run)
        elif closed is Closed.FOR_FRESH_CONVERSATION:
            with run.edit_record() as record:
                record.forget_conversation()
    raise Stopped(Stop.ERROR, "the worktree was deleted again and again")


class _HeldBack(Listener):
    """Keeps a run's events for later, since the interface has the screen."""

    def __init__(self, terminal: Listener) -> None:
        self.events: list[Event] = []
        self._terminal = terminal
        self._give_back_terminal: Callable[[], None] = lambda: None

    def show(self, event: Event) -> None:
        if isinstance(event, LeaseLapsed):
            self._give_back_terminal = borrow_terminal()
            self._terminal.show(event)  # The interface is paused, and would seem to hang.
        elif isinstance(event, LeaseRegained):
            self._terminal.show(event)
            self._give_back_terminal()
        elif not isinstance(event, StillWaiting | WaitEnded):
            self.events.append(event)


@contextmanager
def _opened(run: Run, command: Command, folder: str, prepared: PreparedTurn) -> Iterator[subprocess.Popen[bytes]]:
    with run.edit_record() as record:
        record.await_new_conversation()
    note_given_in_prompt(run, prepared.messages)
    env = {**command.env, **run.environment(prepared.step), **binding_variable(record)}
    restore_terminal = remember_terminal()
    process = start_on_terminal(command.argv, folder, env)
    identity = identify(process.pid)
    listener = run.listener
    run.listener = held_back = _HeldBack(listener)
    try:
        with run.edit_record() as record:
            record.note_child(identity)
        yield process
    finally:
        run.listener = listener
        exited_by_itself = process.poll() == 0
        end_processes("", identity)
        process.poll()
        if not exited_by_itself:
            restore_terminal()
        for event in held_back.events:
            listener.show(event)


def _abandon_turn(run: Run) -> None:
    run.listener.discard_input()
    ensure_worktree(run)
    take_back_tick(run)
    with run.edit_record() as record:
        record.withdraw_approval()
        record.forget_conversation()
