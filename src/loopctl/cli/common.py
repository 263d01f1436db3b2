"""What every command starts from."""

import os
from typing import Annotated

import typer

from loopctl.config import Config, load_config
from loopctl.errors import LoopctlError
from loopctl.repository import Repository, find_repository

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object, for errors too.")]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Print the plan and change nothing.")]


_deleted_directory = ""


def enter_directory(directory: str | None) -> None:
    """The shell may still stand in the worktree that was deleted, where Python can resolve no path."""
    global _deleted_directory
    try:
        os.getcwd()
        _deleted_directory = ""
    except FileNotFoundError:
        _deleted_directory = os.environ.get("PWD", os.sep)
        os.chdir(os.sep)
    if directory:
        try:
            os.chdir(os.path.normpath(os.path.join(_deleted_directory, directory)) if _deleted_directory else directory)
        except OSError as error:
            raise LoopctlError(f"Can't enter {directory}: {error.strerror}", "Give -C an existing folder.") from None
        _deleted_directory = ""


def working_directory() -> str:
    return _deleted_directory or os.getcwd()


def open_repository(*, despite_config: bool = False) -> tuple[Repository, Config]:
    repo = find_repository(working_directory())
    config = load_config(repo)
    if config.problems and not despite_config:
        raise config.problems[0]
    return repo, config


def examples(*lines: str) -> str:
    """A help epilog; the marker keeps its lines from being rewrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)
