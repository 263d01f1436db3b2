"""Keep what the hooks know of each conversation: its process, its worktree, its end, and the loop bound to it."""

import os
import time

from loopctl.agents.json_fields import number, text, value
from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.system.process_identity import is_alive
from loopctl.system.versioned_json import read_cache, write_cache

_LOCK_SECONDS = 2
_MAX_NAME_LENGTH = 120


class Conversation:
    def __init__(self, conversation_id: str, stored: dict[str, object] | None = None) -> None:
        """`stored` holds the keys of its file. One of the wrong type counts as absent."""
        self._stored = stored or {}
        self.id = text(stored, "id") or conversation_id
        self.began = number(stored, "began") or time.time()
        self.agent = text(stored, "agent")
        """It may be one that this release doesn't know."""
        self.process = text(stored, "process")
        """An identity from `process_identity.identify`."""
        self.worktree = text(stored, "worktree")
        """A path as `Repository.relative` gives it."""
        self.transcript = text(stored, "transcript")
        self.ended = text(stored, "ended")
        """Why it ended; empty while it may still be going."""
        self.loop = text(stored, "loop")
        """The key of the loop that loopctl bound to it."""
        self.saves_before_acting = value(stored, "saves_before_acting") is True
        """Whether it has fired a hook before a prompt or a command, which an older install lacks."""

    @property
    def is_live(self) -> bool:
        return not self.ended and is_alive(self.process)

    def to_stored(self) -> dict[str, object]:
        """Return the keys of its file, with any that a later release added."""
        known = {
            "id": self.id,
            "began": self.began,
            "agent": self.agent,
            "process": self.process,
            "worktree": self.worktree,
            "transcript": self.transcript,
            "ended": self.ended,
            "loop": self.loop,
            "saves_before_acting": self.saves_before_acting,
        }
        unknown = {key: field for key, field in self._stored.items() if key not in known}
        return {**known, **unknown}


def load_conversation(repo: Repository, conversation_id: str) -> Conversation:
    return Conversation(conversation_id, read_cache(_path(repo, conversation_id)))


def update_conversation(
    repo: Repository,
    conversation_id: str,
    *,
    agent: str | None = None,
    process: str | None = None,
    worktree: str | None = None,
    transcript: str | None = None,
    ended: str | None = None,
    loop: str | None = None,
    saves_before_acting: bool | None = None,
) -> Conversation:
    """Change the fields that are given. Most hook runs change none, and then nothing is locked or written."""
    given = {
        "agent": agent,
        "process": process,
        "worktree": worktree,
        "transcript": transcript,
        "ended": ended,
        "loop": loop,
        "saves_before_acting": saves_before_acting,
    }
    changes = {key: field for key, field in given.items() if field is not None}
    conversation = load_conversation(repo, conversation_id)
    stored = conversation.to_stored()
    if all(stored[key] == field for key, field in changes.items()):
        return conversation
    with Lock(repo.data("locks", "conversations"), "the conversation records", wait=_LOCK_SECONDS):
        stored = load_conversation(repo, conversation_id).to_stored()
        stored.update(changes)
        write_cache(_path(repo, conversation_id), stored)
    return Conversation(conversation_id, stored)


def all_conversations(repo: Repository) -> list[Conversation]:
    """List the conversations, with the one that changed last at the end."""
    conversations = []
    for path in _files_oldest_first(repo):
        stored = read_cache(path)
        if conversation_id := text(stored, "id"):
            conversations.append(Conversation(conversation_id, stored))
    return conversations


def forget_old_conversations(repo: Repository, keep: int = 100) -> None:
    """Delete all but the newest `keep`, and those whose agent still runs."""
    for path in _files_oldest_first(repo)[:-keep]:
        if not is_alive(text(read_cache(path), "process")):
            os.unlink(path)


def _files_oldest_first(repo: Repository) -> list[str]:
    folder = repo.data("conversations")
    if not os.path.isdir(folder):
        return []
    paths = [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".json")]
    return sorted(paths, key=os.path.getmtime)


def _path(repo: Repository, conversation_id: str) -> str:
    name = "".join(map(_safe_in_file_name, conversation_id[:_MAX_NAME_LENGTH]))
    return repo.data("conversations", f"{name}.json")


def _safe_in_file_name(character: str) -> str:
    if character == "-" or (character.isascii() and character.isalnum()):
        return character
    return "_"
