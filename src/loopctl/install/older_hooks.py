"""Recognise hooks that were installed before loopctl saved ahead of prompts and commands. They still work.

`status` asks this, so it searches the settings as text, and loads neither the installer nor an agent's launcher.
"""

import os

from loopctl.agents.hook_protocol import opening_of_command
from loopctl.agents.registry import hooks_of
from loopctl.errors import LoopctlError
from loopctl.install.ledger import clone_ledger_path, read_ledger, user_ledger_path
from loopctl.repository import Repository
from loopctl.system.text_files import read_text

ADDED_EVENTS = ("prompt", "command", "failure", "error")


def has_older_hooks(agent_name: str, settings_path: str) -> bool:
    """Tell whether the file has this agent's hooks, but none of those that were added."""
    try:
        settings = read_text(settings_path).text
    except (LoopctlError, OSError):
        return False
    if any(opening_of_command(agent_name, event) in settings for event in ADDED_EVENTS):
        return False
    return opening_of_command(agent_name, "stop") in settings and bool(hooks_of(agent_name).shell_tools)


def agents_with_older_hooks(repo: Repository) -> list[str]:
    """Return their names. A damaged ledger is left for `doctor` to report."""
    try:
        clone = read_ledger(clone_ledger_path(repo))
        files = read_ledger(user_ledger_path()).get("files", {}) | clone.get("files", {})
    except (LoopctlError, OSError):
        return []
    older = []
    for name in clone.get("agents", []):
        paths = [os.path.join(repo.root, path) for path, entry in files.items() if entry.get("kind") == name]
        if any(has_older_hooks(name, path) for path in paths):
            older.append(name)
    return older
