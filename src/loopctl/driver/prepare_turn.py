"""The one way to get a loop ready for a turn, whichever mode will have it taken."""

from typing import NamedTuple

from loopctl.driver import approval_gates, budget, outbox, prompts
from loopctl.driver.ending import stop_unless_active
from loopctl.driver.ensure_worktree import ensure_branch, ensure_worktree, set_up_worktree
from loopctl.driver.events import TurnBegan
from loopctl.driver.last_step import stop_if_last_step_is_over
from loopctl.driver.lending import lend_what_plan_cites
from loopctl.driver.message_delivery import give_long_messages
from loopctl.driver.plan_following import follow_before_turn
from loopctl.driver.plan_for_agent import give_plan
from loopctl.driver.plan_progress import copy_in_worktree, write_progress
from loopctl.driver.plugin_silencing import silence_plugin
from loopctl.driver.remote_watch import renew_before_turn
from loopctl.driver.roster import assign_turn
from loopctl.driver.run import Run
from loopctl.driver.turn_history import open_turn
from loopctl.loops.messages import Messages, read_messages
from loopctl.loops.model import Loop, Step


class PreparedTurn(NamedTuple):
    step: Step
    prompt: str
    messages: Messages = Messages()
    """The user's messages as the prompt has them."""


def prepare_turn(run: Run, *, agent_asks_at_gates: bool = False) -> PreparedTurn:
    """Record that the next step is under way, and return it with its prompt. Raises Stopped if there is none.

    A gate is put to the run's listener. With `agent_asks_at_gates`, the turn is one in which the agent asks the person.
    That is for a conversation which is open already, so no agent is chosen for it.
    """
    ensure_worktree(run)
    stop_if_last_step_is_over(run)
    if not run.record.progress.step:
        ensure_branch(run)  # An agent may finish its step off the loop's branch, but no other step begins there.
    while step := _step_at_gate(run):
        if agent_asks_at_gates:
            return _prepare_question(run, step)
        approval_gates.ask_listener(run, step)
    budget.stop_if_used_up(run.record)
    set_up_worktree(run)
    follow_before_turn(run)
    lend_what_plan_cites(run)
    write_progress(run)
    step_under_way = run.record.progress.step
    turn = _begin_turn(run)
    agent_title = ""
    if not agent_asks_at_gates:
        agent_title = assign_turn(run, turn.step, step_under_way)
    silence_plugin(run)
    save_before_turn(run)
    renew_before_turn(run, turn.step)
    open_turn(run, turn.step, continues_step=turn.step.key == step_under_way)
    run.emit(TurnBegan(turn.step.title, run.record.progress.step_turns + 1, agent_title))
    return turn


def present_turn(run: Run) -> PreparedTurn:
    """Return the step that the loop stands at and its prompt, changing nothing."""
    loop = run.active_loop()
    return _with_prompt(run, loop, loop.step())


def save_before_turn(run: Run) -> None:
    """Save things as the turn finds them, to tell afterwards whether it changed anything."""
    checkpoint_id = run.checkpoint("before turn")
    with run.edit_record() as record:
        record.note_checkpoint_before_turn(checkpoint_id)


def _step_at_gate(run: Run) -> Step | None:
    step = run.active_loop().step()
    return step if run.record.needs_approval(step) else None


def _prepare_question(run: Run, step: Step) -> PreparedTurn:
    set_up_worktree(run)
    with run.edit_record() as record:
        outbox.ensure_outbox(run.repo, record)
        record.wait_at_gate(step)
    turn = present_turn(run)
    give_long_messages(record, turn.messages)
    return turn


def _begin_turn(run: Run) -> PreparedTurn:
    with run.edit() as (loop, record):
        stop_unless_active(loop)
        loop.begin_step()
        step = loop.step()
        outbox.ensure_outbox(run.repo, record)
        if step.key != record.progress.step:
            outbox.empty_outbox(run.repo, record, filed=False)
        record.begin_turn(step)
    # Beginning a step finishes a loop whose last task someone else has ticked off.
    stop_unless_active(loop)
    outbox.give_to_agent(record, prompts.long_references(step))
    give_plan(run.repo, record, copy_in_worktree(run))
    turn = _with_prompt(run, loop, step)
    give_long_messages(record, turn.messages)
    return turn


def _with_prompt(run: Run, loop: Loop, step: Step) -> PreparedTurn:
    messages = read_messages(run.repo, run.record.key)
    return PreparedTurn(step, prompts.prompt_for(loop, step, run.record, messages), messages)
