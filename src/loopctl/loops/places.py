"""Where each format keeps its state in a checkout, and where a loop's worktree goes."""

import os

TASK_SESSIONS = ".claude/task-harness/sessions"
PHASES_FOLDER = ".claude/loop"
RALPH_FILE = ".claude/ralph-loop.local.md"
WORKTREES = ".claude/worktrees"


def claude_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")


def list_folder(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def default_worktree(root: str, name: str) -> str:
    return os.path.realpath(os.path.join(root, WORKTREES, f"loop-{name}"))


def default_branch(name: str) -> str:
    return f"loop/{name}"
