"""Turn Ctrl-C, SIGTERM and SIGHUP into one exception, raised once, so that the clean-up can't be cut short."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from loopctl.errors import LoopctlError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupt(BaseException):
    """A signal has arrived. It is no Exception, so that code which handles failures lets it pass."""

    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


class SignalError(LoopctlError):
    """An `Interrupt` that no running loop took for its ending."""

    kind = "interrupted"

    def __init__(self, number: signal.Signals) -> None:
        super().__init__(f"Stopped by {number.name}", "`loopctl status` shows what is left to do.")
        self.exit_code = 128 + number


@contextmanager
def signals_raise() -> Iterator[None]:
    """Raise `Interrupt` inside the block at the first signal, and SignalError if the block doesn't catch that."""
    before = {number: signal.getsignal(number) for number in _SIGNALS}
    for number in _SIGNALS:
        under_nohup = number == signal.SIGHUP and before[number] == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, _raise_once)
    try:
        yield
    except Interrupt as interrupt:
        raise SignalError(interrupt.signal) from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def hold_signals() -> None:
    """Pass over further signals until `signals_raise` ends."""
    for number in _SIGNALS:
        if signal.getsignal(number) is _raise_once:
            signal.signal(number, _do_nothing)


def _raise_once(number: int, _frame: object) -> None:
    hold_signals()
    raise Interrupt(number)


def _do_nothing(_number: int, _frame: object) -> None:
    """Stand in for SIG_IGN, which children would inherit."""
