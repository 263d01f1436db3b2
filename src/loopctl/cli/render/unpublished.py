"""What a `--pr` run says when it ends with work that is in no pull request."""

from loopctl.cli import output
from loopctl.cli.render.situation import next_command
from loopctl.loops.discovery import LoopEntry
from loopctl.operations.situation import NextMove, Situation


def note_unpublished_work(entry: LoopEntry, situation: Situation) -> None:
    work = situation.work
    if work is None or not work.wants_pull_request:
        return
    command = next_command(entry, situation)
    if situation.next_move is NextMove.PUBLISH and work.pull_request:
        # loopctl ticks the plan's last task in a commit that comes after the agent's push.
        output.note(f"Its last commits are not in {work.pull_request} yet. To push them: {command}")
    elif situation.next_move is NextMove.PUBLISH:
        output.note(f"The agent reported no pull request. To push the branch and open one: {command}")
    elif work.pull_request:
        output.note(f"Its pull request is {work.pull_request}")
    else:
        output.note(f"There is no pull request, and the branch has no commit that {work.base} lacks")
