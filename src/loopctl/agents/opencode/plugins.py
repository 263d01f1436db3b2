"""Find and write the JavaScript plugins through which OpenCode gets loopctl's hooks and permissions."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from loopctl.agents.hook_protocol import HOOK_EVENTS

TURN_PLUGIN = Path(__file__).with_name("turn.js")

_HOOKS_TEMPLATE = Path(__file__).with_name("hooks.js")
_NO_HOOKS = "const HOOKS = {}"


def installed_plugin_path() -> str:
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(config_home, "opencode", "plugins", "loopctl.js")


def hooks_plugin(hook_commands: Mapping[str, str]) -> bytes:
    hooks = {event: {"command": command, "timeout": HOOK_EVENTS[event]} for event, command in hook_commands.items()}
    template = _HOOKS_TEMPLATE.read_text(encoding="utf-8")
    return template.replace(_NO_HOOKS, f"const HOOKS = {json.dumps(hooks, indent=2)}").encode()


def not_installed(hook_commands: Mapping[str, str]) -> dict[str, str]:
    """Return those of the commands, by event, that the installed plugin doesn't have."""
    try:
        plugin = Path(installed_plugin_path()).read_bytes()
    except OSError:
        plugin = b""
    return {event: command for event, command in hook_commands.items() if json.dumps(command).encode() not in plugin}


def plugins_are_off_in_environment() -> bool:
    return os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true")
