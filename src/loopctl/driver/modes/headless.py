"""Drive a loop by running one agent process for each turn."""

from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from loopctl.agents.base import Agent, Launch, Turn
from loopctl.agents.failure import Failure
from loopctl.driver import budget, events
from loopctl.driver.child_process import run_child
from loopctl.driver.ending import Stopped
from loopctl.driver.ensure_worktree import ensure_worktree, was_recreated
from loopctl.driver.finish_turn import count_usage, finish_abandoned_turn, finish_turn, take_back_tick
from loopctl.driver.launch_context import launch_for
from loopctl.driver.message_delivery import note_given_in_prompt
from loopctl.driver.prepare_turn import PreparedTurn, prepare_turn
from loopctl.driver.remote_watch import keep_watch
from loopctl.driver.roster import agent_at_work, is_stand_in
from loopctl.driver.run import Run
from loopctl.driver.turn_end import TurnEnd
from loopctl.driver.turn_facts import Decision
from loopctl.driver.turn_hooks import HookCommands, with_saving_hooks
from loopctl.driver.waiting import wait_for_next_turn
from loopctl.errors import LoopctlError
from loopctl.loops.model import Stop
from loopctl.loops.unread_flag import DRIVEN_LOOP

_WORKTREE_GONE = "the worktree was deleted during the turn"

TakeTurn = Callable[[Run, Agent, PreparedTurn, HookCommands], Decision]


def take_turn(run: Run, agent: Agent, prepared: PreparedTurn, hook_commands: HookCommands) -> Decision:
    turn = run_agent(run, agent, prepared, hook_commands)
    ensure_worktree(run)
    stop_if_limit_cut_it_off(run, turn)
    return judge(run, agent, prepared, turn)


def drive_headless(run: Run, hook_commands: HookCommands, take: TakeTurn = take_turn) -> NoReturn:
    """Take turn after turn. Ends by raising Stopped."""
    finish_abandoned_turn(run)
    decision = None
    while True:
        wait_for_next_turn(run, decision)
        if decision:
            run.listener.discard_input()
        prepared = prepare_turn(run)
        decision = take(run, agent_at_work(run), prepared, hook_commands)


def run_agent(
    run: Run, agent: Agent, prepared: PreparedTurn, hook_commands: HookCommands, *extra_arguments: str
) -> Turn:
    """Run the agent's process to its end, saving checkpoints meanwhile."""
    with with_saving_hooks(run, agent, launch_for(run, agent, *extra_arguments), hook_commands) as launch:
        note_given_in_prompt(run, prepared.messages)
        return _run_to_its_end(run, agent, prepared, launch)


def _run_to_its_end(run: Run, agent: Agent, prepared: PreparedTurn, launch: Launch) -> Turn:
    try:
        command = agent.headless(launch)
    except LoopctlError as error:
        if not is_stand_in(run, prepared.step):
            raise
        return Turn(failure=Failure.REFUSED, detail=error.message)
    reader = agent.reader()
    end = TurnEnd(run, reader, max_usage=run.record.grants.max_usage)

    def on_start(identity: str) -> None:
        with run.edit_record() as record:
            record.note_child(identity)

    def on_line(line: bytes) -> None:
        for text in reader.feed(line):
            if run.log.has_room_for_agent:
                run.emit(events.AgentSaid(text))
            else:
                run.emit_once(events.AgentSaidTooMuch())
        # It is recorded at once, so that a turn that is killed can be continued.
        if reader.conversation not in ("", run.record.local.conversation):
            with run.edit_record() as record:
                record.join_conversation(reader.conversation)

    def reason_to_abort(seconds_of_silence: float) -> str:
        if was_recreated(run):
            return _WORKTREE_GONE
        keep_watch(run)
        if reason := budget.limit_reached(run.record):
            return reason
        if run.config.silence_seconds and seconds_of_silence > run.config.silence_seconds:
            return f"silent for {seconds_of_silence:.0f} s"
        return ""

    ended = run_child(
        command.argv,
        launch.start_folder,
        {**command.env, **run.environment(prepared.step), DRIVEN_LOOP: run.record.key},
        stdin=prepared.prompt,
        on_start=on_start,
        on_line=on_line,
        reason_to_abort=reason_to_abort,
        is_finished=end.is_reached,
    )
    turn = end.turn(ended)
    if ended.aborted:
        return replace(turn, failure=Failure.CRASH, detail=ended.aborted)
    if was_recreated(run):
        # A promise can't count when the work behind it may be gone.
        return replace(turn, failure=Failure.CRASH, detail=_WORKTREE_GONE)
    return turn


def stop_if_limit_cut_it_off(run: Run, turn: Turn) -> None:
    """A turn that we ended at the duration, or that the agent ended at the cost, is no failure of the step."""
    if not turn.failure:
        return
    cost = run.record.cost_of_turn(turn.conversation, turn.conversation_cost)
    if reason := budget.limit_reached(run.record, further_cost=cost):
        with run.edit() as (loop, record):
            count_usage(loop, record, turn)
        raise Stopped(Stop.BUDGET, reason)


def judge(run: Run, agent: Agent, prepared: PreparedTurn, turn: Turn) -> Decision:
    if turn.denied:
        run.emit(events.ToolsDenied(agent.title, turn.denied))
        if arguments := agent.how_to_allow(turn.denied):
            stand_in = "" if agent.name == run.record.grants.agent else agent.name
            run.emit_once(events.ToolsCanBeAllowed(run.record.id, arguments, stand_in))
    lacks_usage = agent.reports_usage_windows and not turn.failure and not turn.usage_windows
    if run.record.grants.max_usage and lacks_usage:
        run.emit_once(events.UsageNotReported(agent.title, "without a subscription"))
    ticked = take_back_tick(run)
    return finish_turn(run, prepared, turn, ticked=ticked)
