"""Find Claude Code's settings files, and what in them or in the environment turns hooks off."""

import os
import re
import sys
from collections.abc import Mapping

from loopctl.agents.base import Problem
from loopctl.agents.json_fields import items, parse, table
from loopctl.agents.shared.settings_files import not_installed_in, read_settings
from loopctl.errors import LoopctlError, UsageError
from loopctl.repository import find_repository
from loopctl.system.text_files import read_text

_MANAGED_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
_MANAGED_FILE = os.path.join(_MANAGED_FOLDER, "managed-settings.json")
_HOOKS_OFF_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_RULE_FROM_OWN_FOLDER = re.compile(r"(?P<tool>Read|Edit|Write|NotebookEdit)\((?P<path>/(?!/).*)\)")
_SPECIAL_IN_A_PATTERN = re.compile(r"[][*?]")


def user_file() -> str:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    return os.path.join(folder, "settings.json")


def local_file(checkout: str) -> str:
    return os.path.join(checkout, ".claude", "settings.local.json")


def why_hooks_are_off(checkout: str) -> list[Problem]:
    problems = []
    for name in _HOOKS_OFF_VARIABLES:
        if os.environ.get(name, "").lower() in ("1", "true", "yes", "on"):
            problems.append(Problem(f"{name} is set, which turns Claude Code's hooks off", f"Run `unset {name}`."))
    if read_settings(_MANAGED_FILE).get("allowManagedHooksOnly") is True:
        finding = f"{_MANAGED_FILE} allows only managed hooks"
        problems.append(Problem(finding, "Ask your administrator to allow others."))
    if path := _file_that_disables_hooks(checkout):
        problems.append(Problem(f"{path} sets disableAllHooks", "Remove `disableAllHooks` from that file."))
    return problems


def not_installed(checkout: str, hook_commands: Mapping[str, str]) -> dict[str, str]:
    """Return those of the commands, by event, that no settings file has for this checkout."""
    missing = dict(hook_commands)
    for path in _files_strongest_first(checkout):
        missing = not_installed_in(path, missing)
    return missing


def read_settings_flag(given: str, start_folder: str) -> dict[str, object]:
    """Read the value of the user's --settings, which is a JSON object or the path of one.

    What it returns can be written to a file in another folder, and still guard the same paths.
    """
    hint = "Give Claude Code's --settings a JSON object, or a file that holds one."
    path = ""
    if given.lstrip().startswith("{"):
        settings = parse(given)
    else:
        path = os.path.join(start_folder, given)
        try:
            settings = parse(read_text(path).text)
        except FileNotFoundError:
            raise UsageError(f"The settings file {path} doesn't exist", hint) from None
    if not isinstance(settings, dict):
        raise UsageError(f"--settings {given} is not a JSON object", hint)
    if path:
        _anchor_rules(table(settings, "permissions"), os.path.dirname(os.path.realpath(path)))
    return settings


def literal_in_rule(folder: str) -> str:
    return _SPECIAL_IN_A_PATTERN.sub(r"\\\g<0>", folder.rstrip("/"))


def _anchor_rules(permissions: dict[str, object], folder: str) -> None:
    for kind in ("allow", "ask", "deny"):
        if rules := items(permissions, kind):
            permissions[kind] = [_anchored(rule, folder) for rule in rules]


def _anchored(rule: object, folder: str) -> object:
    """Make a rule's path absolute. One slash starts it from the folder of its settings, and two from the root."""
    match = _RULE_FROM_OWN_FOLDER.fullmatch(rule) if isinstance(rule, str) else None
    if not match:
        return rule
    return f"{match['tool']}(/{literal_in_rule(folder)}{match['path']})"


def _file_that_disables_hooks(checkout: str) -> str | None:
    for path in _files_strongest_first(checkout):
        disabled = read_settings(path).get("disableAllHooks")
        if disabled is True:
            return path
        if disabled is not None:
            return None
    return None


def _files_strongest_first(checkout: str) -> list[str]:
    # A linked worktree takes the main checkout's local settings.
    try:
        main_checkout = find_repository(checkout).root
    except LoopctlError:
        main_checkout = checkout
    project_file = os.path.join(checkout, ".claude", "settings.json")
    return [_MANAGED_FILE, local_file(main_checkout), local_file(checkout), project_file, user_file()]
