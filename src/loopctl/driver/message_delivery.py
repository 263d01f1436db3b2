"""Get the user's messages to a loop's agent, and keep track of which it has got."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loopctl.agents.conversation_registry import load_conversation
from loopctl.driver import outbox
from loopctl.driver.events import MessagesGiven, MessagesNeverGiven
from loopctl.driver.log import Log
from loopctl.driver.message_text import FILE_OF_MESSAGES, text_for_file, text_in_mid_turn
from loopctl.driver.run import Run
from loopctl.loops.messages import DamagedMessagesError, Messages, read_messages, write_messages
from loopctl.loops.record.holder import LaunchedConversation, OurProcess, UsersConversation
from loopctl.loops.record.store import load_record, loop_folder, write_lock
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.process_identity import RUN_MARK

_HOOK_LOCK_SECONDS = 2.0


def give_long_messages(record: Record, messages: Messages) -> None:
    """Write the file that a prompt points at when it has no room for all the messages."""
    if text := text_for_file(messages):
        outbox.give_to_agent(record, {FILE_OF_MESSAGES: text})


def note_given_in_prompt(run: Run, messages: Messages) -> None:
    """Note that the agent gets a prompt with these messages. Any that came since it was written still wait."""
    if not messages.unread:
        return
    with write_lock(run.repo, run.record.key):
        present = read_messages(run.repo, run.record.key)
        write_messages(run.repo, run.record.key, present.with_given(messages.last_number))
    run.emit(MessagesGiven(len(messages.unread)))


def take_in_mid_turn(repo: Repository, key: str, conversation: str) -> str:
    """Return the waiting messages for a hook to pass on, if this conversation is the loop's own. Each is taken once."""
    with write_lock(repo, key, wait=_HOOK_LOCK_SECONDS):
        record = load_record(repo, key)
        if not record.is_held or record.local.conversation != conversation or not record.local.outbox:
            return ""
        messages = read_messages(repo, key)
        if messages.unread:
            give_long_messages(record, messages)
            Log(repo, key).show(MessagesGiven(len(messages.unread)))
        # With none unread, this takes down a flag that a killed command left up.
        write_messages(repo, key, messages.with_given(messages.last_number))
    return text_in_mid_turn(messages.unread, record) if messages.unread else ""


def report_messages_never_given(run: Run) -> None:
    """Warn if the loop was ended over loopctl's head, as by an agent that edits the state, while a message waited."""
    with suppress(DamagedMessagesError):
        if unread := read_messages(run.repo, run.record.key).unread:
            run.emit(MessagesNeverGiven(run.record.id, len(unread)))


@contextmanager
def taking_messages(run: Run) -> Iterator[None]:
    """Show `tell` that the headless turn in this block has the hook which passes messages on."""
    sign = _sign_of_turn(run.repo, run.record.key)
    write_atomic(sign, run.environment().get(RUN_MARK, "").encode(), durable=False)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            os.unlink(sign)


def takes_messages_in_mid_turn(repo: Repository, record: Record) -> bool:
    """Tell whether the loop's holder, if it is alive, has an agent at work whose hooks pass messages on."""
    match record.holder:
        case OurProcess(mark=mark):
            # A sign with another mark is that of a driver which was killed.
            with suppress(FileNotFoundError), open(_sign_of_turn(repo, record.key), "rb") as sign:
                return sign.read() == mark.encode()
        case LaunchedConversation():
            return True
        case UsersConversation():
            return bool(load_conversation(repo, record.local.conversation).agent)
    return False


def _sign_of_turn(repo: Repository, key: str) -> str:
    return loop_folder(repo, key, "launch", "takes-messages")
