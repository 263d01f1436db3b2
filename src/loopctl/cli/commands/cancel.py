"""`loopctl cancel`."""

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.driver.liveness import Drivers
from loopctl.loops.editing import reread
from loopctl.operations.cancel import cancel, has_own_driver
from loopctl.operations.status import next_command

EXAMPLES = ("loopctl cancel", "loopctl cancel dark-mode")


def command(loop_id: LoopId = None, dry_run: DryRunFlag = False, as_json: JsonFlag = False) -> None:
    """Stop a loop and its driver. Its work stays, and it can be resumed."""
    repo, config = open_repository(despite_config=True)
    entry = choose_loop(repo, loop_id)
    stops_driver = has_own_driver(entry.record)
    if entry.problem and not stops_driver:
        raise entry.problem
    acts = stops_driver or not (entry.finished or reread(repo, entry.record).finished)
    if acts and not dry_run:
        cancel(repo, config, entry.record)
    if as_json:
        output.emit_json({"id": entry.id, "cancelled": acts, "stopped_driver": stops_driver, "dry_run": dry_run})
    elif not acts:
        output.say(f"Loop {entry.id} has ended already")
    elif dry_run:
        output.say(f"Would cancel {entry.id}" + (" and stop its driver" if stops_driver else ""))
    else:
        output.say(f"Cancelled {entry.id}" + (" and stopped its driver" if stops_driver else ""))
        output.note(f"To continue it: {next_command(repo, entry.record.key)}")
        if not stops_driver and (driver := Drivers(repo).live(entry)):
            output.note(f"Still open, and not loopctl's to end: {driver}")
