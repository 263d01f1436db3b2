"""`loopctl cancel`."""

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.cli.render.situation import next_command
from loopctl.operations.cancel import cancel
from loopctl.operations.status import find_with_situation

EXAMPLES = ("loopctl cancel", "loopctl cancel dark-mode")


def command(loop_id: LoopId = None, dry_run: DryRunFlag = False, as_json: JsonFlag = False) -> None:
    """Stop a loop and its driver. Its work stays, and it can be resumed."""
    repo, config = open_repository(despite_config=True)
    entry = choose_loop(repo, loop_id)
    done = cancel(repo, config, entry, dry_run=dry_run)
    if as_json:
        output.emit_json(
            {"id": entry.id, "cancelled": done.cancelled, "stopped_driver": done.stopped_driver, "dry_run": dry_run}
        )
    elif not done.cancelled:
        output.say(f"Loop {entry.id} has ended already")
    elif dry_run:
        output.say(f"Would cancel {entry.id}" + (" and stop its driver" if done.stopped_driver else ""))
    else:
        output.say(f"Cancelled {entry.id}" + (" and stopped its driver" if done.stopped_driver else ""))
        if now := find_with_situation(repo, entry.record.key):
            output.note(f"To continue it: {next_command(*now)}")
        if done.still_open:
            output.note(f"Still open, and not loopctl's to end: {done.still_open}")
