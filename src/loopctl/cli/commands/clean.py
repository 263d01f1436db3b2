"""`loopctl clean`."""

import sys
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.loop_argument import LoopIds, choose_loops
from loopctl.cli.render.clean import plan_json, plan_lines
from loopctl.errors import UsageError
from loopctl.loops.discovery import find_loops
from loopctl.operations.clean import apply_clean
from loopctl.operations.clean_plan import plan_clean

EXAMPLES = ("loopctl clean --dry-run", "loopctl clean", "loopctl clean dark-mode docs --yes")


def command(
    loop_ids: LoopIds = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int:
    """Remove finished and orphaned loops' worktrees, merged branches and old checkpoints."""
    repo, config = open_repository()
    entries = find_loops(repo)
    named = choose_loops(repo, loop_ids, entries) if loop_ids else []
    plan = plan_clean(repo, config, entries, named)
    output.say_unless_json(*plan_lines(repo, plan), as_json=as_json)

    applies = plan.has_work and not dry_run and (yes or _ask_to_go_ahead())
    left = apply_clean(repo, config, plan) if applies else []
    if left:
        output.note(*(f"Error: could not remove {kept}" for kept in left), "Mend that, then run `loopctl clean` again.")
    if as_json:
        output.emit_json({**plan_json(plan), "applied": applies, "left": [str(kept) for kept in left]}, ok=not left)
    elif applies and not left:
        output.say("Cleaned")
    return 1 if left else 0


def _ask_to_go_ahead() -> bool:
    if not sys.stdin.isatty():
        raise UsageError("Nothing was removed, because there is no terminal to ask on", "Add --yes.")
    return output.confirm("Go ahead?")
