"""Making sure that a loop's worktree and state are there before an agent goes in."""

import os

from loopctl.driver.run import Run, Stopped
from loopctl.driver.user_commands import run_user_command
from loopctl.loops.discovery import Loss
from loopctl.loops.editing import LostStateError, reread
from loopctl.loops.formats.registry import loop_class
from loopctl.loops.model import Stop
from loopctl.loops.restore_state import recall_documents, revive_state
from loopctl.worktrees.diagnose.diagnose import diagnose, verify_worktree
from loopctl.worktrees.identity import worktree_identity
from loopctl.worktrees.repair.repair import repair

NEW_WORKTREE = "new"
"""In `Record.set_up_for`: equal to no incarnation, so the setup command runs."""


def heal(run: Run, *, plugin_drove: bool = False) -> bool:
    """Repair whatever was damaged in mid-run. Returns whether the worktree was."""
    # After a deletion, the agent's next write makes a plain folder at the worktree's path.
    diagnosis = diagnose(run.repo, run.worktree, run.record.branch, claim=True)
    path = run.worktree
    if not diagnosis.healthy:
        receipt = repair(run.repo, run.config, diagnosis, progress=run.say)
        path = receipt.path
        for line in receipt.lines():
            run.say(line)
    try:
        loop = reread(run.repo, run.record)
    except LostStateError as lost:
        on_purpose = loop_class(run.record.format).deleting_cancels and diagnosis.healthy and not plugin_drove
        if lost.loss is Loss.OVERWRITTEN or (lost.loss is Loss.VANISHED and on_purpose):
            raise Stopped(Stop.PAUSED, lost.message) from None
        notice = revive_state(run.repo, run.record)
        if not plugin_drove:
            run.say(notice)
        loop = reread(run.repo, run.record)
    if path != run.worktree or (loop.documents and not os.path.isdir(loop.documents.folder)):
        with run.edit() as (loop, _):
            loop.move_worktree(path)
            recall_documents(run.repo, loop)
    verify_worktree(run.repo, path, run.record.branch)
    return not diagnosis.healthy


def set_up_worktree(run: Run) -> None:
    """Run the setup command if the worktree is new, or was rebuilt by anyone since the last time."""
    if (current := worktree_identity(run.repo, run.worktree)) == run.record.set_up_for:
        return
    if run.record.set_up_for and (command := run.record.setup or run.config.setup):
        run.say(f"Setting up: {command}")
        if failure := run_user_command(command, run.worktree, run.environment(), run.config.command_seconds):
            how, *output = failure.split("\n")
            for line in output[-20:]:
                run.say(f"  {line}")
            raise Stopped(Stop.ERROR, f"the setup command failed with {how}")
    with run.edit_record() as record:
        record.set_up_for = current


def was_rebuilt(run: Run) -> bool:
    """Whether the worktree is another than the one in which the turn began."""
    return worktree_identity(run.repo, run.worktree) != run.record.set_up_for
