"""`loopctl undo`: bring back the work that was thrown away last."""

import sys
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.render.undo import hint_lines, plan_lines, result_lines, trouble_lines, undo_json
from loopctl.errors import UsageError
from loopctl.operations.undo import apply_undo, plan_undo

EXAMPLES = ("loopctl undo", "loopctl undo --dry-run", "loopctl undo dark-mode --yes", "loopctl undo 3fa9c1")

Wanted = Annotated[
    str,
    typer.Argument(
        metavar="[ID|CHECKPOINT]",
        help="A loop, or the checkpoint that holds the work. Default: the newest loss in this worktree.",
    ),
]


def command(
    wanted: Wanted = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int:
    """Bring back the uncommitted work that was thrown away last, and keep what was done since."""
    repo, config = open_repository()
    plan = plan_undo(repo, config, wanted)
    done = []
    if plan.newest:
        output.say_unless_json(*plan_lines(plan), as_json=as_json)
        if not dry_run and (yes or _ask_to_go_ahead()):
            done = apply_undo(config, plan)
            output.say_unless_json(*result_lines(plan, done), as_json=as_json)
    else:
        output.say_unless_json(f"No thrown-away work is missing in {plan.worktree}", as_json=as_json)
    output.note(*hint_lines(plan))

    troubles = [line for found in done for line in trouble_lines(plan, found)]
    output.note(*troubles)
    if as_json:
        output.emit_json(undo_json(plan, done, dry_run=dry_run), ok=not troubles)
    return 1 if troubles else 0


def _ask_to_go_ahead() -> bool:
    if not sys.stdin.isatty():
        raise UsageError("Nothing was changed, because there is no terminal to ask on", "Add --yes.")
    return output.confirm("Bring it back?")
