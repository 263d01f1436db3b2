"""Find the API error at which the user's own conversation stands idle."""

from loopctl.agents.conversation_registry import load_conversation
from loopctl.agents.registry import AGENT_NAMES, agent_named
from loopctl.loops.record.holder import UsersConversation
from loopctl.loops.record.transitions import Record
from loopctl.loops.untrusted_values import fold
from loopctl.repository import Repository

_DETAIL_CHARACTERS = 300


def error_that_halted(repo: Repository, record: Record) -> str:
    """Return it in words, or nothing. It is read afresh, since the conversation may go on at any moment."""
    if not isinstance(record.holder, UsersConversation):
        return ""
    conversation = load_conversation(repo, record.local.conversation)
    if conversation.agent not in AGENT_NAMES:
        return ""
    word = agent_named(conversation.agent).last_word(conversation.transcript, 0)
    if word is None or word.error is None:
        return ""
    return f"{word.error.failure}: {fold(word.error.detail)[:_DETAIL_CHARACTERS]}"
