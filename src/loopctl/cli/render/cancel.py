"""What `cancel` says of each loop."""

from loopctl.cli import output
from loopctl.cli.render.situation import next_command
from loopctl.loops.discovery import LoopEntry
from loopctl.operations.cancel import Cancellation
from loopctl.operations.status import find_with_situation
from loopctl.repository import Repository
from loopctl.system.printable import argument


def cancellation_json(entry: LoopEntry, done: Cancellation) -> dict[str, object]:
    result = {"id": entry.id, "cancelled": done.cancelled, "stopped_driver": done.stopped_driver}
    if done.after_step:
        result["after_step"] = done.after_step
    return result


def show_cancellation(repo: Repository, entry: LoopEntry, done: Cancellation, *, dry_run: bool) -> None:
    if not done.cancelled:
        output.say(f"Loop {entry.id} has ended already")
    elif done.after_step and dry_run:
        output.say(f"Would stop {entry.id} after {done.after_step}")
    elif done.after_step:
        output.say(f"Loop {entry.id} stops after {done.after_step}")
        output.note(f"To stop it now: loopctl cancel {argument(entry.id)}")
    elif dry_run:
        output.say(f"Would cancel {entry.id}" + (" and stop its driver" if done.stopped_driver else ""))
    else:
        output.say(f"Cancelled {entry.id}" + (" and stopped its driver" if done.stopped_driver else ""))
        if now := find_with_situation(repo, entry.record.key):
            output.note(f"To continue it: {next_command(*now)}")
        if done.still_open:
            output.note(f"Still open, and not loopctl's to end: {done.still_open}")
