"""Put the terminal back after ending a full-screen program, which then had no chance to do that itself."""

import os
import termios
from collections.abc import Callable
from contextlib import suppress

_STDIN = 0
_STDOUT = 1
_PLAIN_MODES = (
    "\x1b[?1047l"  # The main screen. Unlike 1049, this leaves the cursor alone where that is shown already.
    "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l"  # No mouse reports.
    "\x1b[?1004l\x1b[?2004l"  # No focus reports, and no brackets around a paste.
    "\x1b[<u"  # The usual key codes.
    "\x1b[?25h\x1b[0m\r\n"  # A visible cursor, in plain colours, on a line of its own.
)


def remember_terminal() -> Callable[[], None]:
    """Return the function that restores the terminal as it is now."""
    settings = termios.tcgetattr(_STDIN)

    def restore() -> None:
        with suppress(termios.error, OSError):  # It may have been closed meanwhile.
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, settings)
            os.write(_STDOUT, _PLAIN_MODES.encode())

    return restore
