"""Drive a loop from the hooks of the conversation that is bound to it: each stop hook starts the next turn."""

import os
import time
from dataclasses import dataclass, replace

from loopctl.agents.base import Turn
from loopctl.agents.conversation_registry import Conversation, update_conversation
from loopctl.agents.hook_protocol import CLOSED_BY_PERSON, Payload
from loopctl.agents.registry import hooks_of
from loopctl.config import Config
from loopctl.driver import approval_gates, events, outbox, prompts, reply_tags
from loopctl.driver.ending import Ending, Stopped
from loopctl.driver.ensure_worktree import ensure_worktree, was_recreated
from loopctl.driver.event_listener import Listener
from loopctl.driver.event_text import lines_for
from loopctl.driver.finish_turn import finish_turn, take_back_tick
from loopctl.driver.message_delivery import give_long_messages, note_given_in_prompt
from loopctl.driver.modes.users_conversation import notify_of_error
from loopctl.driver.notify import notify
from loopctl.driver.prepare_turn import PreparedTurn, prepare_turn, present_turn
from loopctl.driver.release import release, report_left_running
from loopctl.driver.roster import choose
from loopctl.driver.run import Run, SupersededError
from loopctl.driver.turn_facts import Action
from loopctl.errors import LoopctlError
from loopctl.loops.locked_editing import editing_record
from loopctl.loops.model import Step, Stop
from loopctl.loops.record.holder import LaunchedConversation
from loopctl.loops.record.store import load_record
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.printable import argument, line
from loopctl.system.process_identity import BIND

_MAX_HOOK_TEXT = 9000
"""Agents cut a hook's reply near 10,000 characters."""


@dataclass(frozen=True)
class Answer:
    carry_on: str = ""
    """The prompt for another turn."""
    context: str = ""
    """What the agent should know, without being given a turn."""
    message: str = ""
    """What the person sees."""


class _News(Listener):
    """A hook has no terminal, so what the person should hear of their plan and their messages goes into its answer."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def show(self, event: events.Event) -> None:
        match event:
            case (
                events.PlanChanged()
                | events.PlanNotFollowed()
                | events.PlanCommandsWait()
                | events.WorkChecked()
                | events.MessagesNeverGiven()
                | events.LeftRunning()
            ):
                self.lines += [line(f"loopctl: {text}") for text in lines_for(event)]


def binding_variable(record: Record) -> dict[str, str]:
    """Return the variable that tells the hooks of a conversation that we launch which loop is its own."""
    assert isinstance(record.holder, LaunchedConversation)
    return {BIND: f"{record.key} {record.holder.mark}"}


def take_up_bound_loop(repo: Repository, conversation: Conversation) -> Record | None:
    """Return the record of the loop that this conversation drives, binding the two if we launched it for that."""
    launched_for, _, launch_mark = os.environ.get(BIND, "").partition(" ")
    key = conversation.loop or launched_for
    if not key:
        return None
    record = load_record(repo, key)
    is_our_launch = isinstance(record.holder, LaunchedConversation) and record.holder.mark == launch_mark
    if is_our_launch and not record.local.conversation:
        # Agents that this one starts inherit the variable, so the first to come takes the loop.
        with editing_record(repo, key) as record:
            if not record.local.conversation:
                record.join_conversation(conversation.id)
    if not record.conversation_drives or record.local.conversation != conversation.id:
        return None
    update_conversation(repo, conversation.id, loop=key)
    return record


def on_hook(
    repo: Repository, config: Config, record: Record, event: str, payload: Payload, conversation: Conversation
) -> Answer:
    news = _News()
    answer = _answer(Run(repo, config, record, news), event, payload, conversation)
    if not news.lines:
        return answer
    return replace(answer, message="\n".join([*news.lines, answer.message]).strip())


def _answer(run: Run, event: str, payload: Payload, conversation: Conversation) -> Answer:
    was_launched = isinstance(run.record.holder, LaunchedConversation)
    try:
        if event == "start":
            return _on_start(run, payload, conversation)
        if event == "end":
            return _on_end(run, payload)
        if event == "error":
            notify_of_error(run)
        elif event == "stop" and payload.busy:
            with run.edit_record() as record:
                record.await_subagents(time.time())
        elif event == "stop":
            return _on_stop(run, payload, conversation)
        return Answer()
    except Stopped as stopped:
        ending = release(run, stopped.ending)
    except SupersededError as error:
        return Answer(message=line(f"loopctl: {error}"))
    except (LoopctlError, OSError) as error:
        if event != "stop":
            raise
        # No next turn starts, so the loop must not go on showing as running.
        ending = release(run, Ending(Stop.ERROR, str(error)))
    if not was_launched:
        report_left_running(run)  # The loopctl that opens an interface does this once that is closed.
    return Answer(message=line(f"loopctl: {run.record.id} has stopped, {ending}"))


def _on_start(run: Run, payload: Payload, conversation: Conversation) -> Answer:
    if payload.source == "clear":
        with run.edit_record() as record:
            record.count_transcript_to(0)
    if payload.source in ("compact", "clear"):
        present = present_turn(run)
        give_long_messages(run.record, present.messages)
        return Answer(context=_short_enough_for_hook(run, present.prompt))
    _, transcript_end = hooks_of(conversation.agent).tokens_used(payload.transcript, 0)
    with run.edit_record() as record:
        record.note_conversation_opened(conversation.process, transcript_end)
    return Answer()


def _on_end(run: Run, payload: Payload) -> Answer:
    if isinstance(run.record.holder, LaunchedConversation):
        # The loopctl process that launched the agent sees to its end. After /clear, the next conversation takes over.
        if payload.ended == "cleared":
            with run.edit_record() as record:
                record.forget_conversation()
        return Answer()
    progress = run.record.progress
    if progress.stop:
        raise Stopped(progress.stop, progress.reason)
    if payload.ended in CLOSED_BY_PERSON:
        raise Stopped(Stop.PAUSED, "the conversation was closed")
    raise Stopped(Stop.INTERRUPTED, payload.ended)


def _on_stop(run: Run, payload: Payload, conversation: Conversation) -> Answer:
    if not os.path.exists(run.repo.absolute(run.record.seen.state_file)):
        reason = f"its state file has vanished; `loopctl resume {argument(run.record.id)}` restores it"
        raise Stopped(Stop.PAUSED, reason)
    lost_its_worktree = ensure_worktree(run) or was_recreated(run)
    ticked = take_back_tick(run)
    ended = present_turn(run)

    if run.record.needs_approval(ended.step):
        if not _take_answer_to_gate(run, ended, payload):
            return Answer(message=line(f"loopctl waits for you: {ended.step.gate}"))
        approval_gates.approve(run)
    elif lost_its_worktree:
        # A promise can't count when the work behind it may be gone, so the turn is repeated without being judged.
        with run.edit_record() as record:
            record.withdraw_approval()
    elif ended.step.key == run.record.progress.step:
        turn = Turn(payload.reply, conversation.id, count_new_tokens(run, conversation.agent, payload.transcript))
        if finish_turn(run, ended, turn, ticked=ticked).action is Action.WAIT_FOR_PERSON:
            return Answer()

    if _needs_another_conversation(run, ended.step):
        with run.edit_record() as record:
            record.hand_back()
        return Answer()
    following = prepare_turn(run, agent_asks_at_gates=True)
    prompt = _short_enough_for_hook(run, following.prompt)
    note_given_in_prompt(run, following.messages)
    return Answer(carry_on=prompt, message=line(f"loopctl: {following.step.title}"))


def _needs_another_conversation(run: Run, ended: Step) -> bool:
    """Only the loopctl that opened this conversation can open another, for another agent or around a review."""
    if not isinstance(run.record.holder, LaunchedConversation):
        return False
    following = run.active_loop().step()
    if following.key != ended.key and (ended.is_review or following.is_review):
        return True
    choice = choose(run, following, run.record.progress.step)
    return choice.agent.name != run.record.agent_at_work


def _take_answer_to_gate(run: Run, ended: PreparedTurn, payload: Payload) -> bool:
    """Return whether the person approved. The turn that asks can't also answer, since they have not spoken yet."""
    if run.record.progress.asked_gate != ended.step.key:
        with run.edit_record() as record:
            record.note_gate_asked(ended.step)
        notify(run, Ending(Stop.APPROVAL, record.progress.reason))
        return False
    if refusal := reply_tags.blocked_reason(payload.reply, ended.prompt):
        raise Stopped(Stop.APPROVAL, refusal)
    return not payload.prolonged and reply_tags.holds_promise(payload.reply, prompts.APPROVED, ended.prompt)


def count_new_tokens(run: Run, agent_name: str, transcript: str) -> int:
    counted_to = run.record.local.transcript_offset
    tokens, transcript_end = hooks_of(agent_name).tokens_used(transcript, counted_to or 0)
    with run.edit_record() as record:
        record.count_transcript_to(transcript_end)
    if counted_to is None:
        return 0  # What a conversation used before `--here` is not the loop's, and can't be told from its first turn.
    return tokens


def _short_enough_for_hook(run: Run, prompt: str) -> str:
    """Return the prompt, or for a long one its two ends and the path of a file that holds all of it."""
    if len(prompt) <= _MAX_HOOK_TEXT:
        return prompt
    outbox.give_to_agent(run.record, {"prompt.md": prompt})
    path = outbox.given_path(run.record.local.outbox, "prompt.md")
    excerpt = f"{prompt[:5000]}\n\n[...]\n\n{prompt[-3000:]}"
    return f"Read all of {path}, and follow it. It begins and ends like this:\n\n{excerpt}"
