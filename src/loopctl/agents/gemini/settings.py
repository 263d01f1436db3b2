"""Find Gemini CLI's settings files, and what in them keeps hooks from running."""

import os
import sys
from collections.abc import Collection

from loopctl.agents.base import Problem
from loopctl.agents.json_fields import items, text, value
from loopctl.agents.shared.settings_files import read_settings
from loopctl.repository import is_inside

_SYSTEM_FOLDER = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"


def gemini_home() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")


def user_file() -> str:
    return os.path.join(gemini_home(), "settings.json")


def listed_in_any_file(checkout: str, *key: str) -> list[object]:
    """Join the lists that the settings files have under this key."""
    listed = []
    for path in _files_strongest_first(checkout):
        listed += items(read_settings(path), *key)
    return listed


def why_hooks_are_off(checkout: str, commands: Collection[str]) -> list[Problem]:
    problems = what_disables_hooks(checkout, commands)
    if not _is_trusted(checkout):
        finding = f"Gemini CLI doesn't trust {checkout}, and runs no hooks there"
        problems.append(Problem(finding, "Start `gemini` there, and trust the folder."))
    return problems


def what_disables_hooks(checkout: str, commands: Collection[str]) -> list[Problem]:
    problems = []
    if path := _file_that_turns_off(checkout, "hooksConfig", "enabled"):
        remedy = "Remove `hooksConfig.enabled` from that file."
        problems.append(Problem(f"{path} turns Gemini CLI's hooks off", remedy))
    for path in _files_strongest_first(checkout):
        disabled = items(read_settings(path), "hooksConfig", "disabled")
        if any(text(command) in commands for command in disabled):
            remedy = "Remove them from `hooksConfig.disabled` there."
            problems.append(Problem(f"{path} disables loopctl's hooks", remedy))
    return problems


def restricts_extensions(checkout: str) -> bool:
    return bool(listed_in_any_file(checkout, "security", "allowedExtensions"))


def _is_trusted(checkout: str) -> bool:
    if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    if _file_that_turns_off(checkout, "security", "folderTrust", "enabled"):
        return True
    rules_file = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or os.path.join(gemini_home(), "trustedFolders.json")
    rules = read_settings(rules_file)
    # The rule with the longest path decides.
    for path in sorted(rules, key=len, reverse=True):
        folder = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if is_inside(os.path.realpath(checkout), os.path.realpath(folder)):
            return rules[path] != "DO_NOT_TRUST"
    return False


def _file_that_turns_off(checkout: str, *key: str) -> str | None:
    """Return the strongest file that sets this key, if it sets it to false."""
    for path in _files_strongest_first(checkout):
        setting = value(read_settings(path), *key)
        if setting is False:
            return path
        if setting is not None:
            return None
    return None


def _files_strongest_first(checkout: str) -> list[str]:
    system_file = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or os.path.join(_SYSTEM_FOLDER, "settings.json")
    return [system_file, os.path.join(checkout, ".gemini", "settings.json"), user_file()]
