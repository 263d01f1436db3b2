"""Whoever follows a run, and may be asked a question."""

from loopctl.driver.events import Event

ANSWER_SECONDS = 600
"""How long a question may hold the loop's locks."""


class Listener:
    """The listener of a run that nobody follows, as in a hook. The terminal's overrides each method."""

    def show(self, event: Event) -> None:
        pass

    def confirm(self, question: str, seconds: float) -> bool:
        return False

    def discard_input(self) -> None:
        """Drop what was typed during a turn, so that it answers no later question."""
