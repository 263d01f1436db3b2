"""`loopctl cancel`."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.changing_loop import changing_loop
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.loop_argument import LoopIds, choose_loops
from loopctl.cli.render.cancel import cancellation_json, show_cancellation
from loopctl.operations.cancel import cancel, cancel_after_step, check_cancellable, followers_first

EXAMPLES = ("loopctl cancel", "loopctl cancel dark-mode auth", "loopctl cancel dark-mode --after-step")


def command(
    loop_ids: LoopIds = None,
    after_step: Annotated[bool, typer.Option("--after-step", help="Let it complete its present step first.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Stop loops and their drivers. Their work stays, and they can be resumed."""
    repo, config = open_repository(despite_config=True)
    entries = choose_loops(repo, loop_ids)
    for entry in entries:
        check_cancellable(repo, entry)
    stop = cancel_after_step if after_step else cancel
    results = {}
    for entry in followers_first(entries):
        with changing_loop(repo, config, entry, dry_run=dry_run):
            done = stop(repo, config, entry, dry_run=dry_run)
        results[entry.id] = cancellation_json(entry, done)
        if not as_json:
            show_cancellation(repo, entry, done, dry_run=dry_run)
    if not as_json:
        return
    loops = [results[entry.id] for entry in entries]
    # The shape goes by what was typed, so that a script knows it beforehand.
    if loop_ids and len(loop_ids) > 1:
        output.emit_json({"loops": loops, "dry_run": dry_run})
    else:
        output.emit_json({**loops[0], "dry_run": dry_run})
