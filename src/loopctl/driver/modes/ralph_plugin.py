"""Let Claude Code's ralph-loop plugin repeat a step. All its turns in one conversation are one turn to loopctl."""

import uuid

from loopctl.agents.base import Agent
from loopctl.driver import reply_tags
from loopctl.driver.ending import Stopped
from loopctl.driver.ensure_worktree import ensure_worktree
from loopctl.driver.message_text import prompt_section
from loopctl.driver.modes import headless
from loopctl.driver.plugin_silencing import PLUGINS_AGENT
from loopctl.driver.prepare_turn import PreparedTurn, save_before_turn
from loopctl.driver.run import Run
from loopctl.driver.turn_facts import Decision
from loopctl.driver.turn_hooks import HookCommands
from loopctl.errors import UsageError
from loopctl.loops.formats.ralph import plugin
from loopctl.loops.model import Loop, Step, Stop
from loopctl.loops.record.transitions import Record

_NO_LIMIT = 0
_MOST_ITERATIONS = 10**9


def check_plugin_can_drive(loop: Loop, agent: Agent, *, here: bool) -> None:
    if agent.name != PLUGINS_AGENT:
        raise UsageError("--driver ralph-loop needs Claude Code", "Add `--agent claude`.")
    plugin.check_hand_over(loop, only_own_file=here)


def hand_over_for_good(loop: Loop, record: Record, prepared: PreparedTurn, conversation: str) -> None:
    """Let the plugin drive in the user's own conversation, where no loopctl process takes the step back."""
    _hand_over(loop, record, prepared, conversation, _NO_LIMIT)


def take_turn_through_plugin(run: Run, agent: Agent, prepared: PreparedTurn, hook_commands: HookCommands) -> Decision:
    conversation = str(uuid.uuid4())
    with run.edit() as (loop, record):
        _hand_over(loop, record, prepared, conversation, _iterations_for(run, prepared.step))
        record.forget_conversation()
    save_before_turn(run)  # Handing over wrote a file, which is none of the turn's work.

    iteration_before = plugin.plugin_iteration(run.worktree)
    turn = headless.run_agent(run, agent, prepared, hook_commands, "--session-id", conversation)
    iteration_after = plugin.plugin_iteration(run.worktree)
    ensure_worktree(run, plugin_drove=True)
    headless.stop_if_limit_cut_it_off(run, turn)
    plugin.take_back(run.worktree)

    if not turn.failure and not reply_tags.holds_promise(turn.reply, prepared.step.promise, prepared.prompt):
        if iteration_after == iteration_before:
            reason = "the ralph-loop plugin did not take over; install it in Claude Code, or omit --driver"
            raise Stopped(Stop.ERROR, reason)
        if not iteration_after:
            # The plugin deleted its file without a promise, so it has used up the step's turns.
            prepared = prepared._replace(step=prepared.step._replace(turns_left=1))
    return headless.judge(run, agent, prepared, turn)


def _hand_over(loop: Loop, record: Record, prepared: PreparedTurn, conversation: str, turns: int) -> None:
    messages = prompt_section(prepared.messages, record).strip()
    plugin.hand_over(loop, prepared.step, prepared.prompt, conversation, turns, messages=messages)


def _iterations_for(run: Run, step: Step) -> int:
    if step.turns_left is None:
        return run.config.turns_per_step
    return int(min(max(step.turns_left, 1), _MOST_ITERATIONS))
