"""Read from a checkout's own reflog what was done there. No other checkout writes to that log."""

from typing import NamedTuple

from loopctl.git.plumbing import Git
from loopctl.git.program import GitError

_ENTRIES_READ = 1000
_SWITCH = "checkout: moving from "
_MAKE_A_COMMIT = ("commit", "cherry-pick", "revert", "am")
_STEPS_OF_A_REBASE = ("(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)")


class Move(NamedTuple):
    """One entry of the log."""

    commit: str
    """Where HEAD stood afterwards."""
    when: str
    message: str

    @property
    def mark(self) -> str:
        """A text by which `moves_since` finds this entry again."""
        return " ".join(self)

    @property
    def left(self) -> str:
        """The branch, or for a detached HEAD the commit, that this switched away from. Empty for any other move."""
        if not self.message.startswith(_SWITCH):
            return ""
        return self.message.removeprefix(_SWITCH).partition(" ")[0]

    @property
    def is_reset(self) -> bool:
        return self.message.startswith("reset:")

    @property
    def made_commit(self) -> bool:
        action, _, result = self.message.partition(": ")
        if result.startswith("Merge made by") or action.endswith(_STEPS_OF_A_REBASE):
            return True
        return action.partition(" ")[0] in _MAKE_A_COMMIT and result != "fast-forward"


def recent_moves(git: Git, ref: str = "HEAD", limit: int = _ENTRIES_READ) -> list[Move]:
    """Return the newest first. A ref that has no log, or no commit yet, has none."""
    options = ("--walk-reflogs", f"--max-count={limit}", "--no-show-signature", "--date=unix", "-z")
    try:
        entries = git.fields("log", *options, "--format=%H %gd %gs", ref, "--")
    except GitError:
        return []
    moves = []
    for entry in entries:
        commit, when, message = entry.split(" ", 2)
        moves.append(Move(commit, when, message))
    return moves


def newest_mark(git: Git) -> str:
    newest = recent_moves(git, limit=1)
    return newest[0].mark if newest else ""


def moves_since(git: Git, mark: str) -> list[Move]:
    """Return the moves that followed the marked one, the oldest first."""
    moves = []
    for move in recent_moves(git):
        if move.mark == mark:
            break
        moves.append(move)
    return moves[::-1]
