"""Where the shims start Python. Shims of older versions call `main` too, so its name and arguments can't change."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import os

from loopctl.hooks.guard import Guard
from loopctl.system.locks import lock_without_filelock


def main(data_folder: str, hook: str, *arguments: str) -> None:
    lock_without_filelock()
    # An exception, unlike death by the signal, ends the git that is running and is logged.
    _signal.signal(_signal.SIGALRM, _run_out_of_time)
    for number in (_signal.SIGTERM, _signal.SIGHUP):
        _signal.signal(number, _signal.default_int_handler)
    guard = Guard(data_folder, " ".join(arguments[:2]) if hook == "agent" else hook)
    with guard:
        if hook == "agent":
            from loopctl.hooks.on_agent import on_agent_event

            _print(1, on_agent_event(guard, *arguments))
        else:
            from loopctl.hooks.on_checkout import on_checkout

            on_checkout(guard, lambda line: _print(2, f"loopctl: {line}\n"), added=bool(arguments[0]))
    os._exit(0)  # Tearing the interpreter down would only keep the agent waiting.


class OutOfTime(BaseException):
    """Not an Exception, which code on the way might take for its own and try again."""


def _run_out_of_time(_number: int, _frame: object) -> None:
    raise OutOfTime("the checkpoint took too long")


def _print(descriptor: int, text: str) -> None:
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))
