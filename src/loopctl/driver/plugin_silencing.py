"""Keep Claude Code's ralph-loop plugin from driving beside loopctl. It acts on any worktree that has its file."""

import os

from loopctl.driver.run import Run
from loopctl.git.program import try_git
from loopctl.loops.formats.ralph import plugin
from loopctl.loops.locked_editing import state_path

PLUGINS_AGENT = "claude"
# A custom command may be a wrapper around that agent, and no agent is recorded for the user's own conversation.
_MAY_RUN_THE_PLUGIN = (PLUGINS_AGENT, "custom", "")


def silence_plugin(run: Run) -> None:
    record = run.record
    path = os.path.join(run.worktree, plugin.RALPH_FILE)
    if record.plugin_drives or record.grants.agent not in _MAY_RUN_THE_PLUGIN or not os.path.exists(path):
        return
    # The agent would commit our change to a committed file, so that is left alone unless it must be made.
    is_this_loops = path == state_path(run.repo, record)
    if not is_this_loops and try_git(run.worktree, "ls-files", "--", path):
        arguments = [*run.config.agent_arguments(PLUGINS_AGENT), *record.grants.agent_arguments]
        if not plugin.may_be_installed(arguments):
            return
    plugin.silence_plugin(run.worktree, watched=record.conversation_drives)


def end_silence(worktree: str) -> None:
    plugin.wake_plugin(worktree)


def remove_handed_over_step(worktree: str) -> None:
    """Delete the file in which a driver handed the plugin a step, or the plugin would drive the next conversation."""
    plugin.take_back(worktree)
