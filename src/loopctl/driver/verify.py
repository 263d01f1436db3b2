"""Run the verify commands of a step that the agent has promised."""

from loopctl.driver.ensure_worktree import ensure_worktree
from loopctl.driver.events import CommandFailed, VerifyBegan
from loopctl.driver.run import Run
from loopctl.driver.user_commands import run_user_command
from loopctl.loops.model import Step
from loopctl.loops.untrusted_values import fold

_LINES_SHOWN = 10


def verify_step(run: Run, step: Step) -> str:
    """Return why the step fails, in words for the agent, or "" if it passes."""
    for command in run.record.verify_commands(step):
        run.emit(VerifyBegan(command))
        failure = run_user_command(
            command, run.worktree, run.environment(step), run.config.command_seconds, run.checkpoint_if_due
        )
        ensure_worktree(run)
        if failure:
            run.emit(CommandFailed(failure.last_lines(_LINES_SHOWN)))
            return f"`{fold(command)}` must pass, and failed with {failure}"
    return ""
