"""Keep the git of an agent that the user started from falling through to the checkout around its worktree.

An agent that loopctl starts has the ceiling in its environment instead.
"""

import os

from loopctl.config import Config
from loopctl.hooks.failure_guard import Guard
from loopctl.repository import Repository, is_inside


def set_ceiling_for_commands(repo: Repository, worktree: str, shell_setup_file: str) -> None:
    """Have the agent's shell set git's ceiling, unless that would hide the main checkout from some of its folders."""
    if worktree == repo.root or not is_inside(worktree, repo.root):
        return
    if not _holds_only_worktrees(repo, os.path.dirname(worktree)):
        return
    import shlex

    from loopctl.driver.git_ceiling import CEILING, ceiling_above

    if ceiling := ceiling_above(worktree):
        line = f'\nexport {CEILING}={shlex.quote(ceiling)}"${{{CEILING}:+:${CEILING}}}"\n'
        with open(shell_setup_file, "ab") as script:
            script.write(os.fsencode(line))


def repair_if_emptied(guard: Guard, repo: Repository, config: Config, worktree: str, *, wait: float) -> None:
    """Repair a worktree that has lost its `.git`. One that git no longer lists may have been removed on purpose."""
    if os.path.lexists(os.path.join(worktree, ".git")) or not os.path.isdir(worktree):
        return
    if not config.auto_recover or worktree not in repo.linked_worktrees():
        return
    from loopctl.worktrees.diagnose.diagnose import diagnose
    from loopctl.worktrees.repair.repair import repair

    # The agent may have written files since, which make the folder look like someone else's.
    diagnosis = diagnose(repo, worktree, claim=True)
    receipt = repair(repo, config, diagnosis, progress=lambda _: None, wait=wait)
    # This hook prints nothing, so the log is the only way to tell the user.
    guard.log(" ".join(line.strip() for line in receipt.lines()))


def _holds_only_worktrees(repo: Repository, folder: str) -> bool:
    worktrees = repo.linked_worktrees()
    with os.scandir(folder) as entries:
        return all(entry.path in worktrees for entry in entries if entry.is_dir())
