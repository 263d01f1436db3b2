"""What `handoff` says."""

from typing import Any

from loopctl.cli import output
from loopctl.driver.event_text import lines_for
from loopctl.driver.remote_watch import left_behind_events
from loopctl.operations.remote.handoff import HandedOff
from loopctl.remote.address import Remote
from loopctl.system.printable import argument

_LEFT_OUT_NAMED = 20


def handoff_json(handed_off: HandedOff) -> dict[str, Any]:
    return {
        "id": handed_off.name,
        "kind": "loop" if handed_off.is_loop else "worktree",
        "remote_id": handed_off.remote_id or None,
        "stopped_driver": handed_off.stopped_driver,
        "taken_by": handed_off.taken_by or None,
        "withheld": list(handed_off.left_behind.withheld),
        "left_out": [{"path": path, "why": why} for path, why in _left_out(handed_off)],
        "next": _next(handed_off),
    }


def show_handoff(remote: Remote, handed_off: HandedOff, *, dry_run: bool) -> None:
    what = f"loop {handed_off.name}" if handed_off.is_loop else f"the worktree of {handed_off.name}"
    if dry_run:
        stopping = "stop the driver, and " if handed_off.stopped_driver else ""
        output.say(f"Would {stopping}publish {what} to {remote.shown}")
        return
    output.say(f"Handed off {what} to {remote.shown}")
    if handed_off.taken_by:
        output.say(f"{handed_off.taken_by} has taken it up already")
        return
    for event in left_behind_events(handed_off.left_behind):
        output.note(*lines_for(event))
    output.note(*(f"Not sent: {path} ({why})" for path, why in handed_off.left_out[:_LEFT_OUT_NAMED]))
    output.note(f"On the other machine: {_next(handed_off)}")


def _left_out(handed_off: HandedOff) -> list[tuple[str, str]]:
    too_large = [(path, "its LFS content is too large") for path in handed_off.left_behind.too_large]
    return [*handed_off.left_out, *too_large]


def _next(handed_off: HandedOff) -> str:
    return f"loopctl {'resume' if handed_off.is_loop else 'recover'} {argument(handed_off.name)}"
