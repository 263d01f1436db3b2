"""Where a loop's worktree and branch go, and the folders in which loops are looked for."""

import os

from loopctl.repository import real_path

WORKTREES = ".claude/worktrees"


def claude_folder() -> str:
    """Return the user's own Claude Code folder, which holds the plugins that write loops."""
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")


def list_folder(folder: str) -> list[str]:
    """Return a folder's names in order, less the hidden ones. A missing folder has none."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def relative_worktree(name: str) -> str:
    """Return a loop's usual worktree as state files spell it, relative to the main checkout."""
    return f"{WORKTREES}/loop-{name}"


def default_worktree(root: str, name: str) -> str:
    return real_path(os.path.join(root, relative_worktree(name)))


def default_branch(name: str) -> str:
    return f"loop/{name}"
