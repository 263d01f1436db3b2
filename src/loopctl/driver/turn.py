"""After a turn: gather the facts, ask the decision function, and write down what it decided."""

import time
from dataclasses import replace

from loopctl.agents.base import Turn
from loopctl.agents.failure import Failure
from loopctl.driver import budget, outbox, reply_tags
from loopctl.driver.decision import Action, Decision, Facts, decide
from loopctl.driver.ensure_worktree import heal, was_rebuilt
from loopctl.driver.run import Mode, Run, Stopped, stop_unless_active
from loopctl.driver.user_commands import run_user_command
from loopctl.loops.editing import reread
from loopctl.loops.model import Loop, Result, Standing, Step, Stop
from loopctl.loops.record import Record
from loopctl.loops.values import fold

_SUMMARIES_KEPT = 10
_SUMMARY_CHARACTERS = 400


def settle(run: Run, step: Step, prompt: str, turn: Turn, *, ticked: bool) -> Decision:
    """Raises Stopped when the loop goes no further."""
    # The work is saved before any state says that it is done.
    checkpoint = run.checkpoint("turn")
    changed = not checkpoint or checkpoint != run.record.last_checkpoint
    result = Result(turn.reply, outbox.read_outbox(run.record.outbox))
    blocked = reply_tags.blocked_reason(turn.reply, prompt)
    claimed = ticked or reply_tags.holds_promise(turn.reply, step.promise, prompt)
    promised = claimed and not turn.failure
    objection = _objection(run, step, result) if promised and not blocked else ""
    if objection and was_rebuilt(run):
        turn = replace(turn, failure=Failure.CRASH, detail="the worktree was deleted during the verify command")
    with run.edit() as (loop, record):
        record.verified_step = ""
        count_usage(loop, record, turn)
        # `set` or `cancel` may have moved the loop during the turn; its file is the truth.
        if not _stands_at(loop, step):
            decision = Decision(Action.AGAIN, "the state was changed during the turn")
            budget.spend(record, turns=1)
        else:
            _count_cut_offs(record, turn.failure, changed)
            facts = Facts(
                promised=promised,
                blocked=blocked,
                objection=objection,
                failure=turn.failure,
                detail=turn.detail,
                seconds_to_reset=None if turn.resets_at is None else turn.resets_at - time.time(),
                step_turns=record.step_turns + 1,
                idle_turns=0 if changed else record.idle_turns + 1,
                errors_in_a_row=record.errors,
                cut_offs_in_a_row=record.cut_offs,
                person_present=record.mode == Mode.CONVERSATION,
            )
            decision = decide(step, facts, run.config)
            _apply(decision, facts, step, result, loop, record)
    if decision.action is Action.COMPLETE:
        with run.edit_record() as record:
            outbox.empty_outbox(run.repo, record, filed=loop.documents is not None)
            record.step = ""
        run.say(f"Complete: {step.title}")
    elif not decision.stop:
        run.say(f"Not complete: {decision.reason}")
    if decision.stop:
        raise Stopped(decision.stop, decision.reason)
    stop_unless_active(loop)
    return decision


def count_usage(loop: Loop, record: Record, turn: Turn) -> None:
    cost = turn.conversation_cost
    if turn.conversation != record.conversation:
        record.conversation_cost = 0.0
    if cost >= record.conversation_cost:
        cost -= record.conversation_cost
    record.conversation = turn.conversation or record.conversation
    record.conversation_cost = turn.conversation_cost or record.conversation_cost
    record.tokens += turn.tokens
    record.cost += cost
    budget.spend(record, tokens=turn.tokens, cost=cost)
    loop.add_tokens(turn.tokens)


def _count_cut_offs(record: Record, failure: Failure | None, changed: bool) -> None:
    if failure in (None, Failure.FAILED_TURN):
        record.errors = record.cut_offs = 0
    elif failure is not Failure.USAGE_LIMIT:
        record.errors, record.cut_offs = 1 if changed else record.errors + 1, record.cut_offs + 1


def ticked_itself(run: Run) -> bool:
    """Editing the state file is no way around a verify command: the edit is undone, and counts as a promise."""
    if not run.record.verified_step:
        return False
    with run.edit() as (loop, record):
        return loop.take_back_tick(record.verified_step)


def _stands_at(loop: Loop, step: Step) -> bool:
    return loop.standing is Standing.ACTIVE and loop.step().key == step.key


def _objection(run: Run, step: Step, result: Result) -> str:
    loop = reread(run.repo, run.record)
    if not _stands_at(loop, step):
        return ""
    if objection := loop.objection(result):
        return objection
    for command in run.record.verify_commands(step):
        run.say(f"Verifying: {command}")
        env, seconds = run.environment(step), run.config.command_seconds
        failure = run_user_command(command, run.worktree, env, seconds, run.checkpoint_if_due)
        heal(run)
        if failure:
            for line in failure.split("\n")[1:][-10:]:
                run.say(f"  {line}")
            return f"`{fold(command)}` must pass, and failed with {failure}"
    return ""


def _apply(decision: Decision, facts: Facts, step: Step, result: Result, loop: Loop, record: Record) -> None:
    # An approval is for one turn: a deployment may have happened, however the turn ended.
    record.approved = ""
    if decision.action is Action.RETRY:
        record.conversation = "" if decision.fresh_conversation else record.conversation
        return
    if decision.action is Action.WAIT_FOR_PERSON:
        record.stop, record.reason = Stop.APPROVAL, decision.reason
        return
    budget.spend(record, turns=1)
    if decision.action is Action.COMPLETE:
        could_push = record.allows_push(loop)
        loop.complete_step(result)
        record.reported_pr = "" if could_push else loop.pull_request
        summary = fold(reply_tags.without_signals(result.reply[-20 * _SUMMARY_CHARACTERS :]))[-_SUMMARY_CHARACTERS:]
        record.summaries = [*record.summaries, f"- {step.title}: {summary or 'done'}"][-_SUMMARIES_KEPT:]
        return
    record.step_turns, record.idle_turns = facts.step_turns, facts.idle_turns
    record.feedback = facts.objection or (f"You said you were blocked: {facts.blocked}" if facts.blocked else "")
    if facts.failure:
        record.feedback = decision.reason
    if decision.action is Action.AGAIN:
        loop.miss_turn()
