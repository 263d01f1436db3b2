"""Where each format keeps its state in a checkout. Hooks look here before they pay for importing the formats."""

import os

TASK_SESSIONS = ".claude/task-harness/sessions"
PHASES_FOLDER = ".claude/loop"
RALPH_FILE = ".claude/ralph-loop.local.md"
WORKTREES = ".claude/worktrees"


def may_hold_loops(checkout: str) -> bool:
    return any(os.path.exists(os.path.join(checkout, place)) for place in (TASK_SESSIONS, PHASES_FOLDER, RALPH_FILE))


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
