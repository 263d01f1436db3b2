"""Pass the user's messages to a loop's agent after one of its tool calls. With none waiting, this costs one `stat`."""

import os

from loopctl.agents.conversation_registry import Conversation
from loopctl.agents.hook_protocol import HookProtocol, Payload
from loopctl.hooks.throttle import end_throttles
from loopctl.loops.unread_flag import DRIVEN_LOOP, unread_flag
from loopctl.repository import Repository


def waiting_messages(
    repo: Repository, protocol: HookProtocol, payload: Payload, conversation: Conversation | None
) -> str:
    """Return the text to add to the agent's context, if there is any for it."""
    key = conversation.loop if conversation else os.environ.get(DRIVEN_LOOP)
    if not key or not os.path.exists(unread_flag(repo, key)):
        return ""
    # If this call doesn't take the messages, the throttle that it has just begun must not hide the one that would.
    end_throttles(repo.data())
    if not payload.conversation or protocol.is_call_of_subagent(payload):
        return ""
    from loopctl.driver.message_delivery import take_in_mid_turn

    return take_in_mid_turn(repo, key, payload.conversation)
