"""Run the hook that a shim started Python for.

Shims of older versions call `main` too, so its place, name and arguments can't change.
"""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import gc
import os
import sys

from loopctl.system.locks import lock_without_filelock

_STDOUT = 1
_STDERR = 2


class OutOfTime(BaseException):
    """The hook's alarm rang. This is not an Exception, which code on the way might take for its own and try again."""


def main(data_folder: str, hook: str, *arguments: str) -> None:
    _start_quickly()
    _turn_signals_into_exceptions()
    if hook == "agent":
        _run_agent_hook(data_folder, arguments)
    else:
        _run_git_hook(data_folder, hook, arguments)
    os._exit(0)  # Tearing the interpreter down would only keep the agent waiting.


def _start_quickly() -> None:
    """Spare the hook what it would pay for and never use. This must come before the other imports."""
    lock_without_filelock()
    gc.disable()  # Imports set off collections, and the process ends before its garbage matters.
    # ujson imports decimal where it can, only to write a kind of number that we never use. That triples its import.
    sys.modules["decimal"] = None  # type: ignore[assignment]
    try:
        import ujson  # noqa: F401
    except ImportError:
        # The shim skips `site`, and the library folders that it noted are gone, as after a virtualenv was made anew.
        import site

        site.main()
    del sys.modules["decimal"]


def _run_agent_hook(data_folder: str, arguments: tuple[str, ...]) -> None:
    from loopctl.hooks.failure_guard import Guard

    agent_and_event = " ".join(arguments[:2])
    guard = Guard(data_folder, agent_and_event)
    with guard:
        from loopctl.hooks.on_agent import on_agent_event

        _write(_STDOUT, on_agent_event(guard, *arguments))


def _run_git_hook(data_folder: str, hook: str, arguments: tuple[str, ...]) -> None:
    from loopctl.hooks.failure_guard import Guard

    guard = Guard(data_folder, hook)
    with guard:
        from loopctl.hooks.on_checkout import on_checkout

        worktree_was_added = bool(arguments[0])
        on_checkout(guard, _tell_user, added=worktree_was_added)


def _turn_signals_into_exceptions() -> None:
    """An exception, unlike death by the signal, ends the git that is running and is logged."""
    _signal.signal(_signal.SIGALRM, _run_out_of_time)
    _signal.signal(_signal.SIGTERM, _signal.default_int_handler)
    _signal.signal(_signal.SIGHUP, _signal.default_int_handler)


def _run_out_of_time(_number: int, _frame: object) -> None:
    raise OutOfTime("the checkpoint took too long")


def _tell_user(line: str) -> None:
    _write(_STDERR, f"loopctl: {line}\n")


def _write(descriptor: int, text: str) -> None:
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))
