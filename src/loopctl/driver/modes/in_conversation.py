"""What a hook does about loops: carry on the one bound to its conversation, or mention an interrupted one."""

import os
from dataclasses import dataclass

from loopctl.agents.base import Turn
from loopctl.agents.conversation_registry import Conversation, update_conversation
from loopctl.agents.hook_protocol import Payload
from loopctl.agents.registry import agent_named
from loopctl.config import Config
from loopctl.driver import outbox, prompts, reply_tags
from loopctl.driver.decision import Action
from loopctl.driver.ensure_worktree import heal, set_up_worktree, was_rebuilt
from loopctl.driver.modes.interactive import BIND, next_prompt
from loopctl.driver.run import Mode, Run, Stopped, SupersededError, Watcher
from loopctl.driver.turn import settle, ticked_itself
from loopctl.errors import LoopctlError
from loopctl.loops.editing import editing_record
from loopctl.loops.model import Stop
from loopctl.loops.record import Record, load_record
from loopctl.repository import Repository
from loopctl.system.printable import argument, line

_MAX_HOOK_TEXT = 9000
"""Agents cut a hook's reply near 10,000 characters."""


@dataclass(frozen=True)
class Answer:
    carry_on: str = ""
    context: str = ""
    message: str = ""


def on_hook(
    repo: Repository, config: Config, event: str, payload: Payload, conversation: Conversation
) -> Answer | None:
    if not (record := _bound_record(repo, conversation)):
        return None
    run = Run(repo, config, record, Watcher())
    try:
        if event == "start":
            return _on_start(run, payload, conversation)
        if event == "end":
            _on_end(run, payload)
        return _on_stop(run, payload, conversation) if event == "stop" and not payload.busy else Answer()
    except Stopped as stopped:
        ending = run.release(stopped.why, stopped.reason)
    except SupersededError as error:
        return Answer(message=line(f"loopctl: {error}"))
    except (LoopctlError, OSError) as error:
        if event != "stop":
            raise
        # No next turn starts, so the loop must not go on showing as running.
        ending = run.release(Stop.ERROR, str(error))
    return Answer(message=line(f"loopctl: {record.id} has stopped, {ending}"))


def _bound_record(repo: Repository, conversation: Conversation) -> Record | None:
    key, _, run = os.environ.get(BIND, "").partition(" ")
    if run and not conversation.loop and (record := load_record(repo, key)).run == run:
        # Agents that this one starts inherit the variable, so the first to come takes the loop.
        with editing_record(repo, key) as record:
            record.conversation = record.conversation or conversation.id
        if record.conversation == conversation.id:
            conversation = update_conversation(repo, conversation.id, loop=key)
    if not (key := conversation.loop):
        return None
    record = load_record(repo, key)
    if run and record.run == run and not record.conversation:
        with editing_record(repo, key) as record:
            record.conversation = conversation.id
    return record if record.mode == Mode.CONVERSATION and record.conversation == conversation.id else None


def _on_start(run: Run, payload: Payload, conversation: Conversation) -> Answer:
    if payload.source in ("compact", "clear"):
        loop = run.active_loop()
        return Answer(context=_deliverable(run, run.prompt(loop, loop.step())))
    with run.edit_record() as record:
        record.transcript_offset = agent_named(conversation.agent).tokens_used(payload.transcript, 0)[1]
        record.driver = record.driver if record.run else conversation.process
    return Answer()


def _on_end(run: Run, payload: Payload) -> None:
    record = run.record
    if record.run:
        # loopctl launched the agent and outlives it. After /clear, the next conversation takes over.
        if payload.ended == "cleared":
            with run.edit_record() as record:
                record.conversation = ""
    elif record.stop:
        raise Stopped(Stop(record.stop), record.reason)
    elif payload.ended in ("exited", "cleared"):
        raise Stopped(Stop.PAUSED, "the conversation was closed")
    else:
        raise Stopped(Stop.INTERRUPTED, payload.ended)


def _on_stop(run: Run, payload: Payload, conversation: Conversation) -> Answer:
    if not os.path.exists(run.repo.absolute(run.record.state)):
        raise Stopped(
            Stop.PAUSED, f"its state file has vanished; `loopctl resume {argument(run.record.id)}` restores it"
        )
    rebuilt, ticked = heal(run) or was_rebuilt(run), ticked_itself(run)
    loop = run.active_loop()
    step = loop.step()
    prompt = run.prompt(loop, step)
    if run.needs_approval(step):
        if not _person_approved(run, step.key, payload, prompt):
            return Answer(message=line(f"loopctl waits for you: {step.gate}"))
        run.approve()
    elif rebuilt:
        run.withdraw_approval()
    elif step.key == run.record.step:
        turn = Turn(payload.reply, conversation.id, _new_tokens(run, payload, conversation))
        if settle(run, step, prompt, turn, ticked=ticked).action is Action.WAIT_FOR_PERSON:
            return Answer()
    set_up_worktree(run)
    step, prompt = next_prompt(run)
    return Answer(carry_on=_deliverable(run, prompt), message=line(f"loopctl: {step.title}"))


def _person_approved(run: Run, step_key: str, payload: Payload, prompt: str) -> bool:
    """The turn that asks can't also answer: the agent must have stopped, so that the person could speak."""
    if run.record.asked != step_key:
        with run.edit_record() as record:
            record.asked = step_key
        run.notify(Stop.APPROVAL, record.reason)
        return False
    if refusal := reply_tags.blocked_reason(payload.reply, prompt):
        raise Stopped(Stop.APPROVAL, refusal)
    return not payload.prolonged and reply_tags.holds_promise(payload.reply, prompts.APPROVED, prompt)


def _new_tokens(run: Run, payload: Payload, conversation: Conversation) -> int:
    """What a conversation used before `--here` bound it is not the loop's, and can't be told from its first turn."""
    known = run.record.transcript_offset
    tokens, offset = agent_named(conversation.agent).tokens_used(payload.transcript, max(known, 0))
    with run.edit_record() as record:
        record.transcript_offset = offset
    return tokens if known >= 0 else 0


def _deliverable(run: Run, prompt: str) -> str:
    if len(prompt) <= _MAX_HOOK_TEXT:
        return prompt
    name = f"{outbox.OUR_FOLDER}prompt.md"
    outbox.put(run.record.outbox, {name: prompt.encode("utf-8", "backslashreplace")})
    path = os.path.join(run.record.outbox, name)
    excerpt = f"{prompt[:5000]}\n\n[...]\n\n{prompt[-3000:]}"
    return f"Read all of {path}, and follow it. It begins and ends like this:\n\n{excerpt}"
