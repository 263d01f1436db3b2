"""The words for what happens between a loop and the remote."""

from typing import assert_never

from loopctl.driver import events
from loopctl.driver.lending_text import some_of
from loopctl.system.printable import argument, time_text


def remote_lines(event: events.RemoteEvent) -> list[str]:
    match event:
        case events.NotPublished(cause):
            return [f"Warning: the remote lacks the latest work: {cause}"]
        case events.FilesStayHere(paths, uncommits=False):
            return [f"Not sent to the remote, as secrets or `always_save` files: {some_of(paths)}"]
        case events.FilesStayHere(paths):
            return [
                f"Warning: not sent to the remote, as secrets or `always_save` files: {some_of(paths)}",
                "A commit holds one, so the rest of that commit, and of later ones, is sent as uncommitted work",
                "For a file that is no secret, add `!PATH` to `secret_patterns`",
            ]
        case events.TooLargeToPublish(paths):
            return [f"Warning: the remote gets only the LFS pointers of {some_of(paths)}, which are too large"]
        case events.LeaseLapsed(loop_id, cause, command):
            return [
                f"Paused until the remote renews the lease: {cause}",
                f"To go on without it, stop this and run `loopctl {command} {argument(loop_id)} --offline`",
            ]
        case events.LeaseRegained():
            return ["The lease is renewed, so the loop goes on"]
        case events.WaitingOutLease(loop_id, seconds):
            return [f"Waiting {time_text(seconds)}, until no other machine can be working on {loop_id}"]
        case events.CommandsArrived(loop_id, machine, commands):
            listed = [f"  {purpose}: {command}" for purpose, command in commands]
            return [f"{loop_id} comes from {machine}, and would run here with:", *listed]
        case events.CopyIsBehind(machine):
            return [f"Warning: the last work that was done on {machine} could not be sent, so this copy is older"]
        case events.UnsentStateReplaced(kept_at):
            return [
                "Warning: the other machine's state of the loop replaces changes from here that never got there",
                f"Repeat any `set` or `cancel` that still holds. The state from here is in {kept_at}",
            ]
        case _:
            assert_never(event)
