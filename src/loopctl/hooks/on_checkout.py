"""What git's post-checkout hook does when its shim has seen that a worktree is missing."""

import os
from collections.abc import Callable

from loopctl.git.program import try_git
from loopctl.hooks.guard import Guard
from loopctl.repository import find_repository, read_pointer
from loopctl.system import printable

_OPERATIONS = ("rebase-merge", "rebase-apply", "BISECT_START")


def on_checkout(guard: Guard, print_line: Callable[[str], None], *, added: bool) -> None:
    """`added` is for the checkout that `git worktree add` makes."""
    if guard.probe:
        guard.answer_probe("ran")
        return
    repo = find_repository(guard.data_folder)
    config = guard.load_config(repo)
    here = os.getcwd()
    if not config.auto_recover or _is_rebase_or_bisect(here):
        return
    from loopctl.hooks.auto_recovery import AutoRecovery

    os.environ["LOOPCTL_RECOVERING"] = "1"  # Recovery's own checkouts fire this hook too.
    recovery = AutoRecovery(repo, config, guard, lambda line: print_line(printable.line(line)))
    if added:
        with guard:
            recovery.bring_back_work(here)
    recovery.attend_to_missing_worktrees()


def _is_rebase_or_bisect(checkout: str) -> bool:
    git_dir = read_pointer(f"{checkout}/.git", "gitdir: ") or f"{checkout}/.git"
    if any(os.path.exists(os.path.join(git_dir, name)) for name in _OPERATIONS):
        return True
    # `rebase --apply` checks out before it has made its folder.
    action = (try_git(checkout, "log", "-g", "-1", "--no-show-signature", "--format=%gs") or "").partition(":")[0]
    return action.endswith("(start)") or action.startswith("rebase")
