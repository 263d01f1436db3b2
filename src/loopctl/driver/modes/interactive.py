"""Driving a loop through a conversation: the agent's own interface, or the one that called `resume --here`."""

import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress

from loopctl.agents.base import Agent
from loopctl.agents.conversation_registry import Conversation, all_conversations, load_conversation, update_conversation
from loopctl.agents.registry import conversation_ids_in_environment
from loopctl.agents.running_processes import conversations_at_work
from loopctl.driver import outbox
from loopctl.driver.agent_choice import launch_for
from loopctl.driver.child_process import start
from loopctl.driver.ensure_worktree import heal, set_up_worktree, was_rebuilt
from loopctl.driver.modes.headless import pass_gates
from loopctl.driver.run import Mode, Run, Stopped
from loopctl.driver.turn import ticked_itself
from loopctl.errors import UsageError
from loopctl.loops.formats.ralph import plugin as ralph_plugin
from loopctl.loops.model import Step, Stop
from loopctl.loops.record import load_record
from loopctl.repository import Repository
from loopctl.system.process_identity import identify, pid_of
from loopctl.system.process_tree import callers, end_processes

BIND = "LOOPCTL_BIND"
"""Tells the first hook of a conversation that loopctl launched which loop is its own."""


def next_prompt(run: Run) -> tuple[Step, str]:
    """In a conversation, a gate is put to the person by the agent."""
    loop = run.active_loop()
    if run.needs_approval(step := loop.step()):
        with run.edit_record() as record:
            outbox.ensure_outbox(run.repo, record)
            record.stop, record.reason, record.asked = Stop.APPROVAL, step.gate, ""
        return step, run.prompt(loop, step)
    run.check_budget()
    step, prompt = run.begin_turn()
    run.mark_turn_start()
    run.say(step.title)
    return step, prompt


def drive_interactively(run: Run, agent: Agent, hook_commands: Mapping[str, str], let_go: Callable[[], None]) -> None:
    """Raises Stopped when the person leaves the agent. Returns if the agent can't be opened with hooks.

    The agent stays open after the hook has stopped the loop; `let_go` then frees the locks for the next driver.
    """
    for _ in range(run.config.error_retries + 1):
        pass_gates(run)
        set_up_worktree(run)
        step, prompt = next_prompt(run)
        if not (command := agent.interactive(launch_for(run, agent), prompt, hook_commands)):
            return
        with run.edit_record() as record:
            record.conversation = ""
        env = {**command.env, **run.environment(step), BIND: f"{record.key} {record.run}"}
        run.watcher.launching()
        if (code := _attend(run, start(command.argv, run.worktree, env), let_go)) is not None:
            raise _ending(run, agent, code)
        run.watcher.discard_input()
        heal(run)
        ticked_itself(run)
        run.withdraw_approval()
        with run.edit_record() as record:
            record.conversation = ""
    raise Stopped(Stop.ERROR, "the worktree was deleted again and again")


def _attend(run: Run, process: subprocess.Popen[bytes], let_go: Callable[[], None]) -> int | None:
    """The agent's exit code. None if it was ended because its worktree went: Codex can start no hook there."""
    identity = identify(process.pid)
    try:
        with run.edit_record() as record:
            record.child = identity
        while process.poll() is None:
            if not run.is_still_ours():
                let_go()
            elif was_rebuilt(run):
                return None
            else:
                run.checkpoint_if_due()
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
    finally:
        end_processes("", identity)
        process.poll()
    return process.returncode


def _ending(run: Run, agent: Agent, exit_code: int) -> Stopped:
    if (record := load_record(run.repo, run.record.key)).stop:
        return Stopped(Stop(record.stop), record.reason)
    if exit_code:
        return Stopped(Stop.INTERRUPTED, f"{agent.title} ended with code {exit_code}")
    return Stopped(Stop.PAUSED, "the conversation was closed")


def calling_conversation(repo: Repository) -> Conversation:
    """Its `agent` is empty if no hook has ever fired for it."""
    above = callers()
    recorded = [known for known in all_conversations(repo) if known.is_live and pid_of(known.process) in above]
    named = conversation_ids_in_environment()
    if found := [known for known in recorded if known.id in named] or recorded:
        return found[-1]
    if not named:
        raise UsageError(
            "--here works only inside an agent's conversation, and none was found",
            "Run `loopctl install-hooks` and open a new conversation, or leave out --here.",
        )
    unrecorded = load_conversation(repo, named[0])
    unrecorded.process = next((identify(pid) for pid, _ in conversations_at_work() if pid in above), "")
    return unrecorded


def bind_here(run: Run, conversation: Conversation) -> str:
    """Hand the loop to the calling conversation, and return its prompt."""
    set_up_worktree(run)
    step, prompt = next_prompt(run)
    with run.edit() as (loop, record):
        if record.mode == Mode.PLUGIN:
            ralph_plugin.hand_over(loop, step, prompt, conversation.id, 0)
        record.driver, record.conversation, record.run = conversation.process, conversation.id, ""
        record.transcript_offset = -1
    if conversation.loop not in ("", record.key):
        earlier = load_record(run.repo, conversation.loop)
        if earlier.mode and earlier.conversation == conversation.id:
            Run(run.repo, run.config, earlier, run.watcher).release(
                Stop.PAUSED, f"its conversation took up {record.id}"
            )
    update_conversation(run.repo, conversation.id, loop=record.key)
    return prompt
