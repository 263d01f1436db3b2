"""Show a run's events on the terminal as they happen, and put its questions to the person."""

import os
import sys
import termios
import time

from loopctl.cli import output
from loopctl.driver import events
from loopctl.driver.event_listener import Listener
from loopctl.driver.event_text import lines_for

_COUNTDOWN_WIDTH = 30
_CATCH_UP_SECONDS = 0.5


class Terminal(Listener):
    def __init__(self, announcement: str = "", *, as_json: bool = False) -> None:
        """`announcement` is said once, when the first turn begins."""
        self._announcement = announcement
        self._as_json = as_json

    def show(self, event: events.Event) -> None:
        match event:
            case events.TurnBegan():
                self._announce()
                output.note(*lines_for(event))
                if sys.stderr.isatty():
                    # The agent's own interface may be about to take over the terminal.
                    output.wait_until_written(_CATCH_UP_SECONDS)
            case events.StillWaiting(until):
                _overwrite_line(_countdown(until))
            case events.WaitEnded():
                _overwrite_line("")
            case events.Released():
                pass  # The command's result says how the run ended.
            case _:
                output.note(*lines_for(event))

    def confirm(self, question: str, seconds: float) -> bool:
        return _is_in_foreground() and output.confirm(question, max(seconds, 0))

    def discard_input(self) -> None:
        if _is_in_foreground():
            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def _announce(self) -> None:
        if not self._announcement:
            return
        output.say_unless_json("", self._announcement, as_json=self._as_json)
        self._announcement = ""


def _countdown(until: float) -> str:
    minutes, seconds = divmod(int(until - time.time()) + 1, 60)
    hours, minutes = divmod(minutes, 60)
    return f"Going on in {hours}:{minutes:02}:{seconds:02}"


def _overwrite_line(text: str) -> None:
    if sys.stderr.isatty():
        output.note_unescaped(f"\r{text:{_COUNTDOWN_WIDTH}}\r")


def _is_in_foreground() -> bool:
    """A background job that touches its terminal's input is stopped."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return sys.stdin.isatty()
