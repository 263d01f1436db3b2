"""Use the terminal for a while, although a paused program has put it into raw mode."""

import termios
from collections.abc import Callable
from contextlib import suppress

_STDIN = 0
_OUTPUT_MODES = 1
_LOCAL_MODES = 3


def borrow_terminal() -> Callable[[], None]:
    """Make Ctrl-C a signal again, and lines begin at the left. Return a function that undoes this."""
    try:
        before = termios.tcgetattr(_STDIN)
        borrowed = list(before)
        borrowed[_OUTPUT_MODES] |= termios.OPOST
        borrowed[_LOCAL_MODES] |= termios.ISIG
        termios.tcsetattr(_STDIN, termios.TCSANOW, borrowed)
    except termios.error:
        return lambda: None

    def give_back() -> None:
        with suppress(termios.error):
            termios.tcsetattr(_STDIN, termios.TCSANOW, before)

    return give_back
