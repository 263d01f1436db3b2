"""Why a checkpoint is saved, which decides what it says of itself and how much time it may take."""

_LONGEST_COMMAND = 300


class Occasion:
    def __init__(self, reason: str, *, message: str = "", command: str = "") -> None:
        self.reason = reason
        self.message = message
        """The user's note."""
        self.command = command[:_LONGEST_COMMAND]
        """The shell command that an agent is about to run."""
