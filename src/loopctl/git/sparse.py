"""Read and set a worktree's sparse-checkout mode: "cone", "patterns", or "" for a full checkout."""

import os

from loopctl.git.plumbing import Git
from loopctl.system.atomic_files import write_atomic

PATTERNS = "info/sparse-checkout"


def sparse_mode(git: Git) -> str:
    """Return the mode. This starts no process in a worktree that was never sparse."""
    if not os.path.exists(os.path.join(git.git_dir, PATTERNS)):
        return ""
    listing = git.ask("config", "--type=bool", "--get-regexp", r"^core\.sparsecheckout") or ""
    settings = {}
    for line in listing.split("\n"):
        key, _, value = line.partition(" ")
        settings[key] = value
    if settings.get("core.sparsecheckout") != "true":
        return ""
    if settings.get("core.sparsecheckoutcone") == "true":
        return "cone"
    return "patterns"


def set_sparse_mode(git: Git, mode: str) -> None:
    """Set the mode of a worktree that has its patterns but no files yet. Other worktrees keep their own."""
    if mode == sparse_mode(git):
        return
    if not mode:
        os.unlink(os.path.join(git.git_dir, PATTERNS))
    if git.ask("config", "--type=bool", "extensions.worktreeConfig") == "true":
        _set_for_worktree(git, "core.sparseCheckout", mode != "")
        _set_for_worktree(git, "core.sparseCheckoutCone", mode == "cone")


def copy_sparse_mode(source: Git, target: Git) -> None:
    """Make a worktree that has no files yet as sparse as another."""
    mode = sparse_mode(source)
    if mode:
        with open(os.path.join(source.git_dir, PATTERNS), "rb") as patterns:
            write_atomic(os.path.join(target.git_dir, PATTERNS), patterns.read(), durable=False)
    set_sparse_mode(target, mode)


def _set_for_worktree(git: Git, key: str, value: bool) -> None:
    git.run("config", "--worktree", key, "true" if value else "false")
