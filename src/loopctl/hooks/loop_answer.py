"""What a hook answers about loops."""

from loopctl.agents.conversation_registry import Conversation
from loopctl.agents.hook_protocol import Payload
from loopctl.config import Config
from loopctl.driver.modes.in_conversation import Answer, on_hook
from loopctl.operations.status import interrupted_loops
from loopctl.repository import Repository
from loopctl.system.printable import argument, line


def answer_about_loops(
    repo: Repository, config: Config, event: str, payload: Payload, conversation: Conversation
) -> Answer:
    if answer := on_hook(repo, config, event, payload, conversation):
        return answer
    return _mention_interrupted(repo) if event == "start" and payload.source != "compact" else Answer()


def _mention_interrupted(repo: Repository) -> Answer:
    if not (entries := interrupted_loops(repo)):
        return Answer()
    first, more = entries[0], f" (and {len(entries) - 1} more)" if len(entries) > 1 else ""
    notice = line(
        f"loopctl: the loop {first.id} was interrupted at {first.record.progress}{more}. "
        f"If the user wants it continued: `loopctl resume --here {argument(first.id)}`."
    )
    return Answer(context=notice, message=notice)
