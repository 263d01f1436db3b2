"""Find out what was done in a worktree since its last save, which tells lost work from work that was rewritten.

The newest checkpoint can't hold where things stood then, because a save that finds nothing changed makes none.
"""

import os

from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.stored_format import DURING_TURN
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.system.versioned_json import read_cache, write_cache

_FILE = "last-save.json"


class SinceLastSave:
    def __init__(self, store: WorktreeStore, git_dir: str) -> None:
        self._file = store.file(_FILE)
        self._stored = read_cache(self._file)
        self._reflog = os.path.join(git_dir, "logs", "HEAD")
        self._reflog_bytes = os.path.getsize(self._reflog) if os.path.exists(self._reflog) else 0

    def describe_in(self, occasion: Occasion) -> None:
        command = self._stored.get("command")
        if isinstance(command, str) and command:
            occasion.after_command = command
        occasion.follows_reset = b"\treset: " in self._new_reflog_entries()

    def begin_anew(self, occasion: Occasion) -> None:
        """Note where things stand. After a save by the driver's timer, the agent's command may still be running."""
        command = occasion.after_command if occasion.reason == DURING_TURN else occasion.command
        now = {"command": command, "reflog_bytes": self._reflog_bytes}
        if now != self._stored:
            write_cache(self._file, now)

    def _new_reflog_entries(self) -> bytes:
        seen = self._stored.get("reflog_bytes")
        if not isinstance(seen, int) or not 0 <= seen < self._reflog_bytes:
            return b""
        with open(self._reflog, "rb") as reflog:
            reflog.seek(seen)
            return reflog.read()
