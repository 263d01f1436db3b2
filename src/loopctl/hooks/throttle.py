"""Date the files by which the shim lets most tool calls pass without starting Python.

The shim can't see which tool was called. So that the end of a shell command is never passed over, a command ends the
throttle, and none starts while it runs. Nor does its end start one, since another may be running beside it.
"""

import os
import time

from loopctl.agents.hook_protocol import AFTER_TOOL, Payload


def update_throttle(data_folder: str, stamp: str, event: str, payload: Payload, seconds: int) -> None:
    """`stamp` is the worktree's throttle file, which the shim names only after a tool call."""
    if event != "command" and event not in AFTER_TOOL:
        return
    stamp = stamp or _stamp_for_working_directory(data_folder)
    until, command_runs = f"{stamp}.until", f"{stamp}.command"
    os.makedirs(os.path.dirname(stamp), exist_ok=True)
    if event == "command":
        _touch(command_runs)
        _remove(until)
    elif payload.is_shell_call:
        _remove(command_runs)
    elif not os.path.exists(command_runs):
        end = time.time() + seconds if seconds else 0
        _touch(stamp)
        _touch(until, (end, end))


def end_throttles(data_folder: str) -> None:
    """Make the next tool call in each worktree start Python, which alone can pass a waiting message on."""
    folder = os.path.join(data_folder, "throttle")
    if not os.path.isdir(folder):
        return
    for name in os.listdir(folder):
        if name.endswith(".until"):
            _remove(os.path.join(folder, name))


def _stamp_for_working_directory(data_folder: str) -> str:
    """Name the file as the shim does: after the git folder of the nearest checkout."""
    try:
        folder = os.getcwd()
    except FileNotFoundError:
        folder = os.sep
    while folder != os.sep and not os.path.exists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder)
    git_dir = os.path.join(folder, ".git")
    if os.path.isfile(git_dir):
        with open(git_dir, "rb") as link:
            git_dir = os.fsdecode(link.readline().strip())
    return os.path.join(data_folder, "throttle", f"at-{os.path.basename(git_dir)}")


def _touch(path: str, times: tuple[float, float] | None = None) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666))
    os.utime(path, times)


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
