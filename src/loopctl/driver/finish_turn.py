"""After a turn: gather the facts, ask the decision function, and write down what it decided."""

import time
from dataclasses import replace

from loopctl.agents.base import Turn
from loopctl.agents.failure import Failure
from loopctl.checkpoints.history import hold_the_same
from loopctl.driver import outbox, reply_tags
from loopctl.driver.check_work import check_work
from loopctl.driver.decision import decide, feedback_after
from loopctl.driver.ending import Stopped, stop_unless_active
from loopctl.driver.ensure_worktree import set_up_worktree, was_recreated
from loopctl.driver.events import StepCompleted, StepNotCompleted, WorkChecked
from loopctl.driver.notify import notify_of_missing_login
from loopctl.driver.plan_following import follow_while_running
from loopctl.driver.plan_progress import write_progress
from loopctl.driver.prepare_turn import PreparedTurn, present_turn
from loopctl.driver.remote_watch import pause_while_lapsed
from loopctl.driver.roster import is_stand_in, note_what_turn_showed, other_agents
from loopctl.driver.run import Run
from loopctl.driver.streaks import is_cut_off, streaks_after
from loopctl.driver.turn_facts import Action, Decision, Facts
from loopctl.driver.turn_history import log_turn
from loopctl.driver.verify import Objection, verify_step
from loopctl.loops.history.findings import Finding
from loopctl.loops.locked_editing import reread
from loopctl.loops.model import Loop, Standing, Step, TurnResult
from loopctl.loops.planned_tasks import Moment
from loopctl.loops.record.parts import Streaks
from loopctl.loops.record.transitions import Record
from loopctl.loops.step_history import name_of
from loopctl.loops.untrusted_values import fold

_SUMMARY_CHARACTERS = 400


def finish_turn(run: Run, prepared: PreparedTurn, turn: Turn, *, ticked: bool) -> Decision:
    """Judge a turn and move the loop on. Raises Stopped when it goes no further.

    `ticked` is what `take_back_tick` returned.
    """
    step = prepared.step
    # The work is saved before any state says that it is done.
    checkpoint_id = run.checkpoint("turn")
    pause_while_lapsed(run)
    result = TurnResult(turn.reply, outbox.read_outbox(run.record.local.outbox))
    facts, streaks = _gather_facts(run, prepared, turn, result, checkpoint_id, ticked=ticked)
    decision = decide(step, facts, run.config)
    lacked_login_before = run.record.progress.lacked_login
    if decision.action is Action.COMPLETE:
        _finish_in_plan(run, step)
    name = name_of(reread(run.repo, run.record), step)
    findings: tuple[Finding, ...] = ()
    if decision.action in (Action.COMPLETE, Action.STOP):
        findings = check_work(run, step, name, checkpoint_id, completed=decision.action is Action.COMPLETE)

    with run.edit() as (loop, record):
        count_usage(loop, record, turn)
        # `set` or `cancel` may have moved the loop during the turn, and its file is the truth.
        if _stands_at(loop, step):
            record.end_turn(streaks, lacked_login=facts.lacks_login)
            _apply(decision, facts, step, result, loop, record)
        else:
            decision = Decision(Action.AGAIN, "the state was changed during the turn")
            record.pass_over_turn()
        log_turn(run.repo, record, name, turn.reply, completed=decision.action is Action.COMPLETE)

    note_what_turn_showed(run, turn, decision)
    if run.unattended and facts.lacks_login and not lacked_login_before:
        # Cron meets this again every few minutes, so only the first time is news.
        notify_of_missing_login(run, decision.reason, goes_on=decision.stop is None)
    if decision.stop:
        run.log.show(WorkChecked(findings))  # The terminal is about to get them with the ending.
        raise Stopped(decision.stop, decision.reason)
    if decision.action is Action.COMPLETE:
        with run.edit_record() as record:
            outbox.empty_outbox(run.repo, record, filed=loop.documents is not None)
            record.leave_step()
        run.emit(StepCompleted(step.title))
        run.emit(WorkChecked(findings))
    elif not decision.drops_agent:
        run.emit(StepNotCompleted(decision.reason))
    stop_unless_active(loop)
    return decision


def take_back_tick(run: Run) -> bool:
    """Undo the agent's own ticking off of a step that has a verify command, and return whether there was one.

    Editing the state file is no way around that command: the tick counts as a promise.
    """
    if not run.record.progress.step_to_verify:
        return False
    with run.edit() as (loop, record):
        return loop.take_back_tick(record.progress.step_to_verify)


def finish_abandoned_turn(run: Run) -> None:
    """Verify a step that the agent ticked off just before its driver was killed."""
    if not take_back_tick(run):
        return
    set_up_worktree(run)
    with run.edit_record() as record:
        outbox.ensure_outbox(run.repo, record)
    finish_turn(run, present_turn(run), Turn(), ticked=True)


def count_usage(loop: Loop, record: Record, turn: Turn) -> None:
    record.count_usage(turn.conversation, turn.tokens, turn.conversation_cost)
    loop.add_tokens(turn.tokens)


def _gather_facts(
    run: Run, prepared: PreparedTurn, turn: Turn, result: TurnResult, checkpoint_id: str, *, ticked: bool
) -> tuple[Facts, Streaks]:
    """Read the reply and, where it promises, run the verify commands."""
    if not turn.failure and was_recreated(run):
        turn = replace(turn, failure=Failure.CRASH, detail="much of the worktree was deleted during the turn")
    blocked = reply_tags.blocked_reason(turn.reply, prepared.prompt)
    claims_completion = ticked or reply_tags.holds_promise(turn.reply, prepared.step.promise, prepared.prompt)
    promised = claims_completion and not turn.failure
    changed = not hold_the_same(run.repo, checkpoint_id, run.record.local.checkpoint_before_turn)

    objection = Objection()
    if promised and not blocked:
        objection = _object_to_promise(run, prepared.step, result)
    if objection.text and was_recreated(run):
        turn = replace(turn, failure=Failure.CRASH, detail="the worktree was deleted during the verify command")

    progress = run.record.progress
    now = time.time()
    streaks = streaks_after(progress, turn, run.config, changed=changed, now=now)
    facts = Facts(
        promised=promised,
        blocked=blocked,
        objection=objection.text,
        cannot_verify=objection.cannot_verify,
        failure=turn.failure,
        detail=turn.detail,
        seconds_to_reset=None if turn.resets_at is None else turn.resets_at - now,
        step_turns=progress.step_turns + 1,
        idle_turns=0 if changed else progress.idle_turns + 1,
        cut_offs=streaks.cut_offs,
        idle_cut_offs=streaks.idle_cut_offs,
        failed_turns=streaks.failed_turns,
        seconds_held_up=now - streaks.held_up_since if streaks.held_up_since else 0.0,
        earlier_feedback=progress.feedback,
        person_present=run.record.conversation_drives,
        unattended=run.unattended,
    )
    return _with_other_agents(run, prepared.step, facts), streaks


def _with_other_agents(run: Run, step: Step, facts: Facts) -> Facts:
    """Add how the turn's agent stands among the loop's others."""
    stands_in = is_stand_in(run, step)
    others = other_agents(run, step)
    return replace(
        facts,
        lacks_login=run.record.progress.lacked_login if stands_in else facts.failure is Failure.NO_LOGIN,
        is_stand_in=stands_in,
        has_other_agent=bool(others),
        other_agent_is_ready=any(other.rest is None for other in others),
    )


def _object_to_promise(run: Run, step: Step, result: TurnResult) -> Objection:
    """Return why the step is not complete after all, which is empty if it is."""
    loop = reread(run.repo, run.record)
    if not _stands_at(loop, step):
        return Objection()
    if text := loop.objection(result):
        return Objection(text)
    return verify_step(run, step)


def _finish_in_plan(run: Run, step: Step) -> None:
    """Read the plan before a task is recorded as complete, since recording the last one ends the loop."""
    if run.record.grants.plan_file and _stands_at(reread(run.repo, run.record), step):
        follow_while_running(run, Moment.FINISHING)
        write_progress(run, finishing=step.name)


def _stands_at(loop: Loop, step: Step) -> bool:
    return loop.standing is Standing.ACTIVE and loop.step().key == step.key


def _apply(decision: Decision, facts: Facts, step: Step, result: TurnResult, loop: Loop, record: Record) -> None:
    if decision.fresh_conversation:
        record.forget_conversation()
    match decision.action:
        case Action.WAIT_FOR_PERSON:
            record.wait_for_answers(decision.reason)
        case Action.COMPLETE:
            could_push = record.allows_push(loop)
            loop.complete_step(result)
            record.complete_step(_summary(step, result.reply), reported_pr="" if could_push else loop.pull_request)
        case Action.AGAIN:
            record.miss_step(feedback_after(facts, decision), idle_turns=facts.idle_turns)
            loop.miss_turn()
        case Action.STOP if not is_cut_off(facts.failure):
            record.miss_step(feedback_after(facts, decision), idle_turns=facts.idle_turns)


def _summary(step: Step, reply: str) -> str:
    """Return the end of the reply as one line for later prompts."""
    end_of_reply = reply[-20 * _SUMMARY_CHARACTERS :]  # Folding a whole reply of megabytes would be slow.
    text = fold(reply_tags.without_tags(end_of_reply))[-_SUMMARY_CHARACTERS:]
    return f"- {step.title}: {text or 'done'}"
