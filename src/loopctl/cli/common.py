"""Give every command its start: the working directory, the repository with its settings, and the shared flags."""

import os
from typing import Annotated

import typer

from loopctl.agents.registry import AGENT_NAMES
from loopctl.config import Config, load_config
from loopctl.errors import LoopctlError
from loopctl.repository import Repository, find_repository

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object, for errors too.")]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Print the plan and change nothing.")]
OfflineFlag = Annotated[bool, typer.Option("--offline", help="Go on although the remote can't renew the lease.")]
TakeOverFlag = Annotated[
    bool, typer.Option("--take-over", help="Wait out the lease of a machine that is gone, and go on.")
]

_deleted_directory = ""
"""Where the shell stands, if that folder no longer exists."""


def enter_directory(directory: str | None) -> None:
    """Enter the folder given with -C, if any, even when the shell stands in a worktree that was deleted."""
    global _deleted_directory
    _deleted_directory = _leave_deleted_directory()
    if not directory:
        return
    target = directory
    if _deleted_directory:
        target = os.path.normpath(os.path.join(_deleted_directory, directory))
    try:
        os.chdir(target)
    except OSError as error:
        raise LoopctlError(f"Can't enter {directory}: {error.strerror}", "Give -C an existing folder.") from None
    _deleted_directory = ""


def working_directory() -> str:
    """Return the folder that the user stands in, which may no longer exist."""
    return _deleted_directory or os.getcwd()


def open_repository(*, despite_config: bool = False) -> tuple[Repository, Config]:
    """Find the repository and load its settings. A broken setting is an error, unless `despite_config`."""
    repo = find_repository(working_directory())
    config = load_config(repo, AGENT_NAMES)
    if config.problems and not despite_config:
        raise config.problems[0]
    return repo, config


def examples(*lines: str) -> str:
    """Make a help epilog. The marker at its start keeps its lines from being rewrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def _leave_deleted_directory() -> str:
    """Step out of a deleted working directory, in which Python can resolve no path, and return its name."""
    try:
        os.getcwd()
    except FileNotFoundError:
        os.chdir(os.sep)
        return os.environ.get("PWD", os.sep)
    return ""
