"""What an agent's hook answers about loops: it carries on the conversation's own, or mentions an interrupted one."""

from loopctl.agents.conversation_registry import Conversation
from loopctl.agents.hook_protocol import Payload
from loopctl.config import Config
from loopctl.driver.modes.in_conversation import Answer, on_hook, take_up_bound_loop
from loopctl.operations.status import interrupted_loops
from loopctl.repository import Repository
from loopctl.system.printable import argument, line
from loopctl.system.versioned_json import DamagedRecordError


def answer_about_loops(
    repo: Repository, config: Config, event: str, payload: Payload, conversation: Conversation
) -> Answer:
    try:
        record = take_up_bound_loop(repo, conversation)
    except DamagedRecordError as error:
        return Answer(message=line(f"loopctl: this conversation's loop can't go on. {error.message}. {error.hint}"))
    if record:
        return on_hook(repo, config, record, event, payload, conversation)
    if event == "start" and payload.source != "compact":
        return _mention_interrupted(repo)
    return Answer()


def _mention_interrupted(repo: Repository) -> Answer:
    entries = interrupted_loops(repo)
    if not entries:
        return Answer()
    first, *others = entries
    more = f" (and {len(others)} more)" if others else ""
    notice = line(
        f"loopctl: the loop {first.id} was interrupted at {first.record.seen.progress_text}{more}. "
        f"If the user wants it continued: `loopctl resume --here {argument(first.id)}`."
    )
    return Answer(context=notice, message=notice)
