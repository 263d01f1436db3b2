"""Open the agent's own interface on the terminal and stay beside it. Its stop hook starts each turn after the first."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress

from loopctl.agents.base import Agent
from loopctl.driver.child_process import start_on_terminal
from loopctl.driver.ending import Stopped
from loopctl.driver.ensure_worktree import ensure_worktree, was_recreated
from loopctl.driver.finish_turn import take_back_tick
from loopctl.driver.launch_context import launch_for
from loopctl.driver.lease import Lease
from loopctl.driver.message_delivery import note_given_in_prompt
from loopctl.driver.modes.in_conversation import binding_variable
from loopctl.driver.prepare_turn import prepare_turn
from loopctl.driver.run import Run
from loopctl.loops.model import Stop
from loopctl.loops.record.store import load_record
from loopctl.system.process_identity import identify
from loopctl.system.process_tree import end_processes

_POLL_SECONDS = 0.2


def drive_interactively(run: Run, agent: Agent, hook_commands: Mapping[str, str], lease: Lease) -> None:
    """Raises Stopped when the person leaves the agent. Returns only if the agent can't be opened with our hooks."""
    for _ in range(run.config.error_retries + 1):
        prepared = prepare_turn(run)
        launch = launch_for(run, agent)
        command = agent.interactive(launch, prepared.prompt, hook_commands)
        if not command:
            return
        with run.edit_record() as record:
            record.forget_conversation()  # The first hook to fire says which conversation the agent opened.
        note_given_in_prompt(run, prepared.messages)
        env = {**command.env, **run.environment(prepared.step), **binding_variable(record)}
        exit_code = _stay_beside(run, start_on_terminal(command.argv, launch.start_folder, env), lease)
        if exit_code is not None:
            raise _stop_after_exit(run, agent, exit_code)
        _abandon_turn(run)
    raise Stopped(Stop.ERROR, "the worktree was deleted again and again")


def _stay_beside(run: Run, process: subprocess.Popen[bytes], lease: Lease) -> int | None:
    """Save checkpoints until the agent exits, and return its exit code.

    Returns None after ending an agent whose worktree was deleted, since not every agent can start a hook there.
    """
    identity = identify(process.pid)
    try:
        with run.edit_record() as record:
            record.note_child(identity)
        while process.poll() is None:
            if not run.is_still_ours():
                lease.give_up()  # The hook has stopped the loop, and the agent stays open for the person.
            elif was_recreated(run):
                return None
            else:
                run.checkpoint_if_due()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
    finally:
        end_processes("", identity)
        process.poll()
    return process.returncode


def _abandon_turn(run: Run) -> None:
    run.listener.discard_input()
    ensure_worktree(run)
    take_back_tick(run)
    with run.edit_record() as record:
        record.withdraw_approval()
        record.forget_conversation()


def _stop_after_exit(run: Run, agent: Agent, exit_code: int) -> Stopped:
    progress = load_record(run.repo, run.record.key).progress
    if progress.stop:
        return Stopped(progress.stop, progress.reason)
    if exit_code:
        return Stopped(Stop.INTERRUPTED, f"{agent.title} ended with code {exit_code}")
    return Stopped(Stop.PAUSED, "the conversation was closed")
