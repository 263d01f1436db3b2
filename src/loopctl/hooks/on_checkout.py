"""Run git's post-checkout hook, once its shim has seen that a worktree is missing."""

import os
from collections.abc import Callable

from loopctl.git.program import try_git
from loopctl.hooks.failure_guard import Guard
from loopctl.repository import find_repository, read_pointer
from loopctl.system import printable

_SIGNS_OF_REBASE_OR_BISECT = ("rebase-merge", "rebase-apply", "BISECT_START")


def on_checkout(guard: Guard, print_line: Callable[[str], None], *, added: bool) -> None:
    """Recover what was lost by accident. `added` says that this is the checkout of a `git worktree add`."""
    if guard.probe:
        guard.answer_probe("ran")
        return
    repo = find_repository(guard.data_folder)
    config = guard.load_config(repo)
    here = os.getcwd()
    if not config.auto_recover or _is_rebase_or_bisect(here):
        return
    # This import loads most of loopctl, which the runs that end above are spared.
    from loopctl.hooks.auto_recovery import AutoRecovery

    os.environ["LOOPCTL_RECOVERING"] = "1"  # Recovery's own checkouts fire this hook too.
    recovery = AutoRecovery(repo, config, guard, lambda line: print_line(printable.line(line)))
    if added:
        with guard:
            recovery.restore_work_in(here)
    recovery.attend_to_missing_worktrees()


def _is_rebase_or_bisect(checkout: str) -> bool:
    dot_git = os.path.join(checkout, ".git")
    git_dir = read_pointer(dot_git, "gitdir: ") or dot_git
    if any(os.path.exists(os.path.join(git_dir, name)) for name in _SIGNS_OF_REBASE_OR_BISECT):
        return True
    # `rebase --apply` checks out before it has made its folder, so only the reflog tells.
    last_move = try_git(checkout, "log", "-g", "-1", "--no-show-signature", "--format=%gs") or ""
    action, _, _ = last_move.partition(":")
    return action.endswith("(start)") or action.startswith("rebase")
