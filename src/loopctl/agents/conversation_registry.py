"""What the hooks know of each agent conversation: its process, its place, its end, and the loop bound to it."""

import os
import time

from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.system.process_identity import is_alive
from loopctl.system.versioned_json import read_cache, write_cache


class Conversation:
    def __init__(self, conversation_id: str) -> None:
        self.id = conversation_id
        self.began = time.time()
        self.agent = ""
        self.process = ""
        """An identity from `processes.identify`."""
        self.worktree = ""
        """As `Repository.relative` gives it."""
        self.ended = ""
        """Why it ended; empty while it may still be going."""
        self.loop = ""
        """The key of the loop that loopctl bound to it."""

    @property
    def is_live(self) -> bool:
        return not self.ended and is_alive(self.process)


def load_conversation(repo: Repository, conversation_id: str) -> Conversation:
    conversation = Conversation(conversation_id)
    vars(conversation).update(read_cache(_path(repo, conversation_id)))
    return conversation


def update_conversation(repo: Repository, conversation_id: str, **fields: str) -> Conversation:
    """Writes only when something changes, which most hook runs don't."""
    conversation = load_conversation(repo, conversation_id)
    if any(getattr(conversation, name) != value for name, value in fields.items()):
        with Lock(repo.data("locks", "conversations"), "the conversation records", wait=2):
            conversation = load_conversation(repo, conversation_id)
            vars(conversation).update(fields)
            write_cache(_path(repo, conversation_id), vars(conversation))
    return conversation


def all_conversations(repo: Repository) -> list[Conversation]:
    """Oldest first."""
    records = (read_cache(entry.path) for entry in _entries(repo))
    return [load_conversation(repo, record["id"]) for record in records if "id" in record]


def forget_old_conversations(repo: Repository, keep: int = 100) -> None:
    for entry in _entries(repo)[:-keep]:
        if not is_alive(read_cache(entry.path).get("process", "")):
            os.unlink(entry.path)


def _entries(repo: Repository) -> list[os.DirEntry[str]]:
    if not os.path.isdir(folder := repo.data("conversations")):
        return []
    with os.scandir(folder) as entries:
        return sorted((entry for entry in entries if entry.name.endswith(".json")), key=lambda e: e.stat().st_mtime)


def _path(repo: Repository, conversation_id: str) -> str:
    name = "".join(c if c.isascii() and (c.isalnum() or c == "-") else "_" for c in conversation_id[:120])
    return repo.data("conversations", f"{name}.json")
