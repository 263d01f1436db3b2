"""Read an agent's own JSON settings."""

import re
from collections.abc import Mapping

from loopctl.agents.json_fields import items, parse, table, text
from loopctl.errors import BadFileError
from loopctl.system.text_files import read_text

_STRING_OR_COMMENT = re.compile(r'(?P<string>"(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def read_settings(path: str) -> dict[str, object]:
    """Read a file that may have comments. One that is absent or broken is empty: the agent itself will report it."""
    try:
        content = read_text(path).text
    except (FileNotFoundError, BadFileError):
        return {}
    return parse_settings(content) or {}


def parse_settings(content: str) -> dict[str, object] | None:
    """Return None for what isn't a JSON object, comments apart."""
    settings = parse(_STRING_OR_COMMENT.sub(r"\g<string>", content))
    return settings if isinstance(settings, dict) else None


def not_installed_in(path: str, hook_commands: Mapping[str, str]) -> dict[str, str]:
    """Return those of the commands, by event, that this settings file doesn't have among its hooks."""
    installed: set[str] = set()
    for groups in table(read_settings(path), "hooks").values():
        for group in items(groups):
            installed.update(text(hook, "command") for hook in items(group, "hooks"))
    return {event: command for event, command in hook_commands.items() if command not in installed}
