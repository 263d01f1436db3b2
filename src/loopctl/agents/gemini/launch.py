"""Gemini CLI. It takes no hooks for a single launch, so loopctl runs it headless only."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from types import MappingProxyType

from loopctl.agents.base import HOOK_SECONDS, Agent, Command, Launch, Problem, Reader
from loopctl.agents.gemini.events import GeminiReader
from loopctl.agents.json_fields import items, text, value
from loopctl.agents.shared.arguments import conversation_id, has_flag, take_values
from loopctl.agents.shared.permissions import allowed_commands, commands_in, split_call
from loopctl.agents.shared.settings_files import gemini_home, read_settings
from loopctl.repository import is_inside
from loopctl.system.atomic_files import write_atomic

SYSTEM_FOLDER = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"

_SHELL = "run_shell_command"
_EDIT_TOOLS = ("write_file", "replace")
"""Allowed already. When one is denied, it is for a build file, which no allowance opens."""
# Each command inside a substitution is checked too. A bare `cat` is what reads a here-document.
_POLICY = f"""\
[[rule]]
toolName = "{_SHELL}"
commandPrefix = {{commands}}
decision = "allow"
priority = {{priority}}
allowRedirection = true
allowCommandSubstitution = true

[[rule]]
toolName = "{_SHELL}"
commandRegex = 'cat"'
decision = "allow"
priority = {{priority}}
"""
_BELOW_THE_USERS_RULES = 0
# Allowing some shell commands by flag or setting denies all others, at priority 290.
_ABOVE_THE_ALLOW_LISTS_DENIAL = 295


class Gemini(Agent):
    name = program = "gemini"
    title = "Gemini CLI"
    hook_events = MappingProxyType(
        {
            "start": "SessionStart",
            "tool": "AfterTool",
            "compact": "PreCompress",
            "stop": "AfterAgent",
            "end": "SessionEnd",
        }
    )
    hooks_are_shared = True
    after_install = "Gemini CLI runs hooks only in folders that you have told it to trust."

    def headless(self, launch: Launch) -> Command:
        _, arguments = take_values(launch.arguments, "--output-format", "-o")
        argv = [self.program, *arguments, "--output-format", "stream-json", "--include-directories", launch.outbox]
        if not has_flag(arguments, "--approval-mode", "--yolo", "-y"):
            argv += ["--approval-mode", "auto_edit"]
        if launch.conversation and not has_flag(arguments, "--resume", "-r"):
            argv += ["--resume", conversation_id(launch.conversation)]
        for path in (*_users_policies(launch), _write_policy(launch)):
            # A comma would split the path, and the part in common with the worktree's may have one.
            argv += ["--policy", os.path.relpath(path, launch.worktree) if "," in path else path]
        return Command(tuple(argv))

    def reader(self) -> Reader:
        return GeminiReader()

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        rules = []
        for tool, subject in map(split_call, denied):
            if tool == _SHELL:
                rules += [f"{tool}({command})" for command in commands_in(subject)] or [tool]
            elif tool not in _EDIT_TOOLS:
                rules.append(tool)
        return shlex.join(word for rule in dict.fromkeys(rules) for word in ("--allowed-tools", rule))

    def hook_file(self, checkout: str) -> str:
        """A project's own settings reach no worktree, unless they are committed."""
        return _user_path("settings.json")

    def hook_entries(self, hook_commands: Mapping[str, str]) -> dict[str, list[dict[str, object]]]:
        entries = super().hook_entries(hook_commands)
        # The automatic kind fires before every request to the model, which would undo the tool hook's throttle.
        for entry in entries.get("PreCompress", ()):
            entry["matcher"] = "manual"
        return entries

    def hook_timeout(self, event: str) -> int:
        return HOOK_SECONDS[event] * 1000

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        problems = []
        enabled, path = _setting(checkout, "hooksConfig", "enabled")
        if enabled is False:
            problems.append((f"{path} turns Gemini CLI's hooks off", "Remove `hooksConfig.enabled` from that file."))
        for path in _settings_files(checkout):
            if set(map(text, items(read_settings(path), "hooksConfig", "disabled"))) & set(hook_commands.values()):
                problems.append((f"{path} disables loopctl's hooks", "Remove them from `hooksConfig.disabled` there."))
        if not _is_trusted(checkout):
            finding = f"Gemini CLI doesn't trust {checkout}, and runs no hooks there"
            problems.append((finding, "Start `gemini` there, and trust the folder."))
        return problems


def _write_policy(launch: Launch) -> str:
    has_allow_list = has_flag(launch.arguments, "--allowed-tools", "--allowedTools") or any(
        items(read_settings(path), "tools", "allowed") for path in _settings_files(launch.worktree)
    )
    priority = _ABOVE_THE_ALLOW_LISTS_DENIAL if has_allow_list else _BELOW_THE_USERS_RULES
    policy = _POLICY.format(commands=json.dumps(allowed_commands(launch.may_push)), priority=priority)
    path = os.path.join(launch.scratch, "gemini-policy.toml")
    write_atomic(path, policy.encode(), durable=False)
    return path


def _users_policies(launch: Launch) -> list[str]:
    """Any --policy replaces these, so they are named again."""
    if has_flag(launch.arguments, "--policy"):
        return []
    files = map(read_settings, _settings_files(launch.worktree))
    configured = [text(path) for settings in files for path in items(settings, "policyPaths")]
    return list(filter(None, configured)) or list(filter(os.path.isdir, [_user_path("policies")]))


def _is_trusted(checkout: str) -> bool:
    if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    if _setting(checkout, "security", "folderTrust", "enabled")[0] is False:
        return True
    rules = read_settings(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or _user_path("trustedFolders.json"))
    for path in sorted(rules, key=len, reverse=True):
        folder = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if is_inside(os.path.realpath(checkout), os.path.realpath(folder)):
            return rules[path] != "DO_NOT_TRUST"
    return False


def _setting(checkout: str, *key: str) -> tuple[object, str]:
    """Its value, and the file that decides it."""
    found = ((value(read_settings(path), *key), path) for path in _settings_files(checkout))
    return next((pair for pair in found if pair[0] is not None), (None, ""))


def _settings_files(checkout: str) -> list[str]:
    """Strongest first."""
    system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or os.path.join(SYSTEM_FOLDER, "settings.json")
    return [system, os.path.join(checkout, ".gemini", "settings.json"), _user_path("settings.json")]


def _user_path(name: str) -> str:
    return os.path.join(gemini_home(), name)
