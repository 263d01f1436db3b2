"""Why a checkpoint is saved, which decides what it says of itself and how much time it may take."""

from loopctl.checkpoints.stored_format import (
    BEFORE_REMOVAL,
    BEFORE_RESTORE,
    BEFORE_UNDO,
    CLEAN,
    HANDOFF,
    MANUAL,
    PARTLY_RESTORED,
    TAKEN_UP,
)

_LONGEST_COMMAND = 300
_THOROUGH = (MANUAL, HANDOFF, TAKEN_UP, BEFORE_RESTORE, BEFORE_UNDO, PARTLY_RESTORED)


class Occasion:
    def __init__(self, reason: str, *, message: str = "", command: str = "", undid: str = "") -> None:
        self.reason = reason
        self.message = message
        """The user's note."""
        self.command = command[:_LONGEST_COMMAND]
        """The shell command that an agent is about to run."""
        self.undid = undid
        """The commit of the checkpoint whose lost work `undo` has just brought back."""
        self.after_command = ""
        """The shell command that an agent has run since the last save, if a hook saw it."""
        self.follows_reset = False
        """Whether `git reset` has run since the last save."""
        self.step = ""
        """The step that the worktree's loop is at."""

    def for_nested_repository(self) -> "Occasion":
        """Return a copy without what is true of the outer worktree alone."""
        nested = Occasion(self.reason, message=self.message, command=self.command)
        nested.after_command = self.after_command
        nested.step = self.step
        return nested

    @property
    def precedes_removal(self) -> bool:
        return self.reason in (CLEAN, BEFORE_REMOVAL)

    @property
    def is_routine(self) -> bool:
        """Whether the save must be quick and small. The others take their time, and trust no cache."""
        return not self.precedes_removal and self.reason not in _THOROUGH
