"""A worktree's sparse checkout."""

import os

from loopctl.git.plumbing import Git

PATTERNS = "info/sparse-checkout"


def sparse_mode(git: Git) -> str:
    """One of "cone", "patterns" and "". Starts no process in a worktree that was never sparse."""
    if not os.path.exists(os.path.join(git.git_dir, PATTERNS)):
        return ""
    settings = (git.ask("config", "--type=bool", "--get-regexp", r"^core\.sparsecheckout") or "").split("\n")
    values = dict(line.partition(" ")[::2] for line in settings)
    if values.get("core.sparsecheckout") != "true":
        return ""
    return "cone" if values.get("core.sparsecheckoutcone") == "true" else "patterns"


def set_sparse_mode(git: Git, mode: str) -> None:
    """For a worktree with no files yet, whose patterns are in place. Other worktrees keep their own mode."""
    if mode == sparse_mode(git):
        return
    if not mode:
        os.unlink(os.path.join(git.git_dir, PATTERNS))
    if git.ask("config", "--type=bool", "extensions.worktreeConfig") == "true":
        git.run("config", "--worktree", "core.sparseCheckout", str(bool(mode)).lower())
        git.run("config", "--worktree", "core.sparseCheckoutCone", str(mode == "cone").lower())
