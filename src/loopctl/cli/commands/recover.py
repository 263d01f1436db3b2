"""`loopctl recover`."""

import os
import sys
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository, working_directory
from loopctl.cli.render.recover import numbered_lines, outcome_json, outcome_lines
from loopctl.errors import UsageError
from loopctl.operations.recover import Failed, diagnose_all, diagnose_default, diagnose_target, recover
from loopctl.remote.address import has_remote
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.damage import Diagnosis

EXAMPLES = (
    "loopctl recover",
    "loopctl recover .claude/worktrees/loop-dark-mode",
    "loopctl recover loop/dark-mode --dry-run",
    "loopctl recover --all",
)


def command(
    target: Annotated[str, typer.Argument(metavar="[ID|PATH|BRANCH]", help="Default: the damaged one.")] = "",
    everything: Annotated[bool, typer.Option("--all", help="Repair every damaged worktree.")] = False,
    branch: Annotated[str, typer.Option(metavar="NAME", help="Its branch, where nothing recorded it.")] = "",
    claim: Annotated[bool, typer.Option("--claim", help="Take the folder at its path as its own.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int:
    """Repair a deleted or damaged worktree and bring back its uncommitted work."""
    _check_flags(target, everything=everything, needs_target=bool(branch) or claim)
    repo, config = open_repository()
    if target and not branch and has_remote(repo):
        from loopctl.cli.recover_from_remote import recover_from_remote  # Without a remote, these imports are spared.

        if recover_from_remote(repo, config, target, dry_run=dry_run, as_json=as_json):
            return 0
    if target:
        diagnoses = [diagnose_target(repo, target, directory=working_directory(), branch=branch, claim=claim)]
    elif everything:
        diagnoses = diagnose_all(repo)
    else:
        default = diagnose_default(repo, pick=lambda damaged: _ask_which(repo, damaged))
        diagnoses = [default] if default else []

    results = []
    ok = True
    for outcome in recover(repo, config, diagnoses, dry_run=dry_run, keep_going=everything, progress=output.note):
        results.append(outcome_json(outcome))
        if isinstance(outcome, Failed):
            ok = False
            output.note(f"Error: {outcome.error.message}", outcome.error.hint)
        elif not as_json:
            output.say(*outcome_lines(repo, outcome))

    if as_json:
        output.emit_json({"worktrees": results, "dry_run": dry_run}, ok=ok)
    elif not diagnoses:
        output.say("No worktree is damaged")
        output.note("For lost files in a sound one, see `loopctl undo` and `loopctl checkpoints`.")
    _warn_if_shell_is_in_deleted_folder()
    return 0 if ok else 1


def _check_flags(target: str, *, everything: bool, needs_target: bool) -> None:
    if (everything and target) or (needs_target and not target):
        problem = "--branch and --claim need one worktree, and --all takes none"
        raise UsageError(problem, "See `loopctl recover --help`.")


def _ask_which(repo: Repository, damaged: list[Diagnosis]) -> Diagnosis:
    listing = numbered_lines(repo, damaged)
    if sys.stdin.isatty():
        output.note(*listing)
        answer = output.ask("Which worktree?")
        for number, diagnosis in enumerate(damaged, 1):
            if answer == str(number):
                return diagnosis
    raise UsageError("\n".join(["Several worktrees are damaged:", *listing]), "Give one's path, or --all.")


def _warn_if_shell_is_in_deleted_folder() -> None:
    directory = working_directory()
    if directory != os.getcwd() and os.path.isdir(directory):
        output.note(f"Your shell is still in the deleted folder: `cd {argument(directory)}`")
