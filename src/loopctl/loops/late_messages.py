"""The question that every format asks before it ends a loop as done."""

from loopctl.loops.model import Loop


def message_waits_for(loop: Loop) -> bool:
    """Tell whether the user has sent a message that no agent has got. The loop must then give the agent a turn."""
    from loopctl.loops.messages import read_messages  # Hooks import the formats, and seldom end a loop.

    return bool(read_messages(loop.repo, loop.key).unread)
