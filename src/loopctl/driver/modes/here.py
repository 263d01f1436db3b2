"""`resume --here`: hand a loop to the conversation that called us. Its hooks then drive, as in in_conversation.py."""

from loopctl.agents.conversation_registry import (
    Conversation,
    all_conversations,
    load_conversation,
    update_conversation,
)
from loopctl.agents.registry import conversation_ids_in_environment
from loopctl.agents.running_processes import conversations_at_work
from loopctl.driver.ending import Ending
from loopctl.driver.events import CannotSaveBeforeCommands
from loopctl.driver.message_delivery import note_given_in_prompt
from loopctl.driver.modes import ralph_plugin
from loopctl.driver.prepare_turn import prepare_turn
from loopctl.driver.release import release
from loopctl.driver.run import Run
from loopctl.errors import UsageError
from loopctl.loops.model import Stop
from loopctl.loops.record.store import load_record
from loopctl.repository import Repository
from loopctl.system.process_identity import identify, pid_of
from loopctl.system.process_tree import callers
from loopctl.system.versioned_json import DamagedRecordError


def calling_conversation(repo: Repository) -> Conversation:
    """Find the conversation that this process runs in. Its `agent` is empty if no hook has ever fired for it."""
    above_us = callers()
    named_ids = conversation_ids_in_environment()
    recorded = [known for known in all_conversations(repo) if known.is_live and pid_of(known.process) in above_us]
    if recorded:
        named = [known for known in recorded if known.id in named_ids]
        return (named or recorded)[-1]
    if not named_ids:
        raise UsageError(
            "--here works only inside an agent's conversation, and none was found",
            "Run `loopctl install-hooks` and open a new conversation, or leave out --here.",
        )
    unrecorded = load_conversation(repo, named_ids[0])
    unrecorded.process = next((identify(pid) for pid, _ in conversations_at_work() if pid in above_us), "")
    return unrecorded


def hand_to_conversation(run: Run, conversation: Conversation) -> str:
    """Returns the prompt that the conversation is to follow."""
    prepared = prepare_turn(run, agent_asks_at_gates=True)
    with run.edit() as (loop, record):
        if record.plugin_drives:
            ralph_plugin.hand_over_for_good(loop, record, prepared, conversation.id)
        record.give_turns_to(conversation.agent)
        record.hand_to_users_conversation(conversation.id, conversation.process)
    if conversation.loop not in ("", record.key):
        _release_earlier_loop(run, conversation)
    update_conversation(run.repo, conversation.id, loop=record.key)
    if not conversation.saves_before_acting:
        # No hook can be added to an agent that is running already.
        run.emit(CannotSaveBeforeCommands("run `loopctl install-hooks`, and go on in a new conversation"))
    note_given_in_prompt(run, prepared.messages)
    return prepared.prompt


def _release_earlier_loop(run: Run, conversation: Conversation) -> None:
    try:
        earlier = load_record(run.repo, conversation.loop)
    except DamagedRecordError:
        return  # Nothing drives a loop without its record, so there is nothing to let go of.
    if earlier.is_held and earlier.local.conversation == conversation.id:
        ending = Ending(Stop.PAUSED, f"its conversation took up {run.record.id}")
        release(Run(run.repo, run.config, earlier, run.listener), ending)
