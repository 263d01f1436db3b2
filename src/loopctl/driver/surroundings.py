"""Write the prompt's section on where the agent works, what it was lent, and how its step is checked."""

import os

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.loops.model import Loop, Step
from loopctl.loops.record.transitions import Record
from loopctl.worktrees.furnish.origin import read_origin

_FILES_NAMED = 40


def surroundings(loop: Loop, step: Step, record: Record) -> dict[str, str]:
    """Return the sections by their headings. One that has nothing to say is empty."""
    return {
        "Your folder": _folder(loop, record),
        "How this step is checked": _verifying(record.verify_commands(step)),
        "Lent files": _lent_files(loop),
    }


def _folder(loop: Loop, record: Record) -> str:
    if not record.grants.folder:
        return ""
    path = os.path.join(loop.worktree, record.grants.folder)
    return f"The person started this loop in {path}. Run commands there. You may edit any file of the worktree."


def _verifying(commands: list[str]) -> str:
    if not commands:
        return ""
    lines = [f"    {line}" for command in commands for line in command.split("\n")]
    return "\n".join(["This must pass before the step counts. You may run it, exactly as written:", "", *lines])


def _lent_files(loop: Loop) -> str:
    origin = read_origin(WorktreeStore(loop.repo, loop.worktree))
    # git commits no ignored file, so the hooks' ignored files need no word.
    paths = [path for path in origin.lent if path not in origin.guards or path not in origin.ignored]
    if not paths:
        return ""
    lines = [f"- {path}" for path in paths[:_FILES_NAMED]]
    if len(paths) > _FILES_NAMED:
        folders = dict.fromkeys(os.path.dirname(path) or os.curdir for path in paths[_FILES_NAMED:])
        lines.append(f"- and {len(paths) - _FILES_NAMED} more in {', '.join(folders)}")
    advice = (
        "These were copied from the person's checkout to the same paths in the worktree. Use the copies, and keep "
        "them out of your commits unless the step changes them."
    )
    return "\n".join([advice, "", *lines])
