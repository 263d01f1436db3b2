"""Take over the terminal for a live view, and give it back as it was, also for the length of a Ctrl-Z."""

import os
import re
import select
import signal
import sys
import termios
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import zip_longest

from rich.console import Console
from rich.control import Control
from rich.segment import ControlType, Segment, Segments

from loopctl.system.signals import Interrupt

Line = Sequence[Segment]

_USUAL_SIZE = os.terminal_size((80, 24))
_KEY = re.compile(r"\x1b[\[O][\d;]*.|.", re.DOTALL)
_ERASE_LINE = Control((ControlType.ERASE_IN_LINE, 2))
# A terminal may take some characters for wider than rich does. Without wrapping, that can't spoil the next line.
_WRAPPING_OFF, _WRAPPING_ON = "\x1b[?7l", "\x1b[?7h"


class FullScreen:
    def __init__(self, signals: int) -> None:
        """`signals` is the pipe that gets each signal's number."""
        self._signals = signals
        self._console = Console(force_terminal=True)
        self._shown: list[Line] | None = None
        """What the terminal shows, or None where that is unknown."""
        self._way_back = ExitStack()
        self.takes_keys = sys.stdin is not None and sys.stdin.isatty()

    def size(self) -> os.terminal_size:
        """Ask the terminal itself, since COLUMNS and LINES don't follow a resize."""
        size = os.get_terminal_size(sys.stdout.fileno())
        return size if size.columns and size.lines else _USUAL_SIZE

    def draw(self, lines: list[Line]) -> None:
        """Write only the lines that differ. rich's own `Live` lays out and writes them all, which costs too much."""
        segments = [Control.clear().segment] if self._shown is None else []
        for number, (old, new) in enumerate(zip_longest(self._shown or [], lines, fillvalue=())):
            if new != old:
                segments += [Control.move_to(0, number).segment, _ERASE_LINE.segment, *new]
        if segments:
            self._console.print(Segments(segments), end="", crop=False)
        self._shown = lines

    def wait_for_keys(self, seconds: float) -> list[str]:
        """Return the keys that were pressed. A resize ends the wait early, with none."""
        sources = [self._signals, sys.stdin.fileno()] if self.takes_keys else [self._signals]
        ready, _, _ = select.select(sources, [], [], seconds)
        if self._signals in ready:
            self._follow_signals(os.read(self._signals, 1024))
            return []
        if not ready:
            return []
        typed = os.read(sys.stdin.fileno(), 1024)
        if not typed:
            raise Interrupt(signal.SIGHUP)  # The terminal is gone, and the signal may never come.
        return _KEY.findall(typed.decode(errors="replace"))

    def take_over(self) -> None:
        if self.takes_keys:
            self._way_back.callback(termios.tcsetattr, sys.stdin, termios.TCSAFLUSH, termios.tcgetattr(sys.stdin))
            tty.setcbreak(sys.stdin)
        self._way_back.callback(_write, Control.alt_screen(False), Control.show_cursor(True), _WRAPPING_ON)
        _write(Control.alt_screen(True), Control.show_cursor(False), _WRAPPING_OFF)
        self._shown = None

    def give_back(self) -> None:
        with suppress(OSError, termios.error):  # A terminal that was closed needs nothing back.
            self._way_back.close()

    def _follow_signals(self, numbers: bytes) -> None:
        self._shown = None
        if signal.SIGTSTP in numbers:
            self.give_back()
            with _handled_by(signal.SIGTSTP, signal.SIG_DFL):
                signal.raise_signal(signal.SIGTSTP)
            self.take_over()


@contextmanager
def full_screen() -> Iterator[FullScreen]:
    with _pipe_of_signals(signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT) as signals:
        screen = FullScreen(signals)
        try:
            screen.take_over()
            yield screen
        finally:
            screen.give_back()


@contextmanager
def _pipe_of_signals(*numbers: signal.Signals) -> Iterator[int]:
    """Put these signals into a pipe, so that they are dealt with between two drawings and never during one."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)

    def pass_on(number: int, _frame: object) -> None:
        with suppress(BlockingIOError):
            os.write(writing, bytes([number]))

    with ExitStack() as stack:
        stack.callback(os.close, reading)
        stack.callback(os.close, writing)
        for number in numbers:
            stack.enter_context(_handled_by(number, pass_on))
        yield reading


@contextmanager
def _handled_by(number: signal.Signals, handler: Callable[[int, object], None] | signal.Handlers) -> Iterator[None]:
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def _write(*codes: Control | str) -> None:
    print(*codes, sep="", end="", flush=True)
