"""The headless runner: turn after turn until the loop stops."""

import copy
import math
import time
import uuid
from dataclasses import replace
from typing import NoReturn

from loopctl.agents.base import Agent, Turn
from loopctl.agents.failure import Failure
from loopctl.driver import budget, reply_tags
from loopctl.driver.agent_choice import launch_for
from loopctl.driver.child_process import run_child
from loopctl.driver.decision import Decision
from loopctl.driver.ensure_worktree import heal, set_up_worktree
from loopctl.driver.log import MAX_AGENT_BYTES
from loopctl.driver.run import ANSWER_SECONDS, Mode, Run, Stopped
from loopctl.driver.turn import count_usage, settle, ticked_itself
from loopctl.loops.formats.ralph import plugin as ralph_plugin
from loopctl.loops.model import Step, Stop
from loopctl.system.printable import argument
from loopctl.worktrees.identity import worktree_identity

_WORKTREE_GONE = "the worktree was deleted during the turn"
_POLL_SECONDS = 0.2


def drive_headless(run: Run, agent: Agent) -> NoReturn:
    """Ends by raising Stopped."""
    while True:
        heal(run)
        pass_gates(run)
        run.check_budget()
        set_up_worktree(run)
        step, prompt = run.begin_turn()
        run.watcher.launching()
        run.say(step.title + (f" (turn {run.record.step_turns + 1})" if run.record.step_turns else ""))
        if run.record.mode == Mode.PLUGIN:
            step, turn = _plugin_turn(run, agent, step, prompt)
        else:
            run.mark_turn_start()
            turn = _healed(run, _take_turn(run, agent, step, prompt))
        _report_denials(run, agent, turn)
        decision = settle(run, step, prompt, turn, ticked=ticked_itself(run))
        if decision.delay:
            _wait(run, decision)
        run.watcher.discard_input()


def pass_gates(run: Run) -> None:
    while run.needs_approval(step := run.active_loop().step()):
        with run.edit_record() as record:
            record.stop, record.reason = Stop.APPROVAL, step.gate
        run.checkpoint("approval")
        run.notify(Stop.APPROVAL, step.gate)
        if not run.watcher.confirm(step.gate, min(ANSWER_SECONDS, budget.left(run.record, "duration") or math.inf)):
            raise Stopped(Stop.APPROVAL, step.gate)
        heal(run)
        run.approve()


def _take_turn(run: Run, agent: Agent, step: Step, prompt: str, *extra_arguments: str) -> Turn:
    command = agent.headless(launch_for(run, agent, *extra_arguments))
    reader = agent.reader()
    worktree = worktree_identity(run.repo, run.worktree)
    silence_limit = run.config.silence_seconds

    def on_start(identity: str) -> None:
        with run.edit_record() as record:
            record.child = identity

    def on_line(line: bytes) -> None:
        for text in reader.feed(line):
            if run.log.size < MAX_AGENT_BYTES:
                run.say(f"  {text}")
            else:
                run.say_once("The agent has said too much; the rest is not shown")
        if reader.conversation not in ("", run.record.conversation):
            with run.edit_record() as record:
                record.conversation, record.conversation_cost = reader.conversation, 0.0

    def abort(silence: float) -> str:
        if worktree_identity(run.repo, run.worktree) != worktree:
            return _WORKTREE_GONE
        run.checkpoint_if_due()
        return budget.limit_reached(run.record) or (
            f"silent for {silence:.0f} s" if 0 < silence_limit < silence else ""
        )

    env = {**command.env, **run.environment(step)}
    ended = run_child(command.argv, run.worktree, env, stdin=prompt, on_start=on_start, on_line=on_line, abort=abort)
    turn = reader.finish(ended.code, ended.stderr)
    if (aborted := ended.aborted) or worktree_identity(run.repo, run.worktree) != worktree:
        # A promise can't count when the work behind it may be gone.
        return replace(turn, failure=Failure.CRASH, detail=aborted or _WORKTREE_GONE)
    return turn


def _healed(run: Run, turn: Turn, *, plugin_drove: bool = False) -> Turn:
    heal(run, plugin_drove=plugin_drove)
    if turn.failure and (reason := budget.limit_reached(run.record) or _spent_all(run, turn)):
        with run.edit() as (loop, record):
            count_usage(loop, record, turn)
        raise Stopped(Stop.BUDGET, reason)
    return turn


def _spent_all(run: Run, turn: Turn) -> str:
    """An agent that was given the cost limit ends its turn there, which is no failure of the step."""
    after = copy.deepcopy(run.record)
    budget.spend(after, cost=turn.conversation_cost - after.conversation_cost)
    return budget.limit_reached(after)


def _plugin_turn(run: Run, agent: Agent, step: Step, prompt: str) -> tuple[Step, Turn]:
    """To loopctl, all the turns that the plugin makes in one conversation are one."""
    conversation = str(uuid.uuid4())
    turns = run.config.turns_per_step if step.turns_left is None else int(min(max(step.turns_left, 1), 10**9))
    with run.edit() as (loop, record):
        ralph_plugin.hand_over(loop, step, prompt, conversation, turns)
        record.conversation = ""
    run.mark_turn_start()
    iteration = ralph_plugin.plugin_iteration(run.worktree)
    turn = _take_turn(run, agent, step, prompt, "--session-id", conversation)
    afterwards = ralph_plugin.plugin_iteration(run.worktree)
    turn = _healed(run, turn, plugin_drove=True)
    ralph_plugin.take_back(run.worktree)
    if turn.failure or reply_tags.holds_promise(turn.reply, step.promise, prompt):
        return step, turn
    if afterwards == iteration:
        raise Stopped(
            Stop.ERROR, "the ralph-loop plugin did not take over; install it in Claude Code, or omit --driver"
        )
    return (step if afterwards else step._replace(turns_left=1)), turn


def _report_denials(run: Run, agent: Agent, turn: Turn) -> None:
    if turn.denied:
        run.say(f"{agent.title} was denied: {', '.join(turn.denied)}")
        if arguments := agent.how_to_allow(turn.denied):
            run.say_once(f"To allow that: loopctl resume {argument(run.record.id)} -- {arguments}")


def _wait(run: Run, decision: Decision) -> None:
    # By the wall clock, because a laptop's sleep must count.
    until = time.time() + decision.delay
    with run.edit_record() as record:
        record.waiting_until, record.reason = until, decision.reason
    run.checkpoint("waiting")
    run.say(f"Waiting until {time.strftime('%a %H:%M:%S', time.localtime(until))}")
    try:
        while (remaining := until - time.time()) > 0:
            run.check_budget()
            run.watcher.countdown(until)
            time.sleep(min(remaining, _POLL_SECONDS))
    finally:
        run.watcher.countdown(None)
