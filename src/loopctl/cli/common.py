"""What every command starts from."""

import os
from typing import Annotated

import typer

from loopctl.config import Config, load_config
from loopctl.repository import Repository, find_repository

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object, for errors too.")]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Print the plan and change nothing.")]


def working_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        # The shell may still stand in the worktree that was deleted.
        return os.environ.get("PWD", "/")


def open_repository() -> tuple[Repository, Config]:
    repo = find_repository(working_directory())
    config = load_config(repo)
    if config.problems:
        raise config.problems[0]
    return repo, config


def examples(*lines: str) -> str:
    """A help epilog; the marker keeps its lines from being rewrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)
