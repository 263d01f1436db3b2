"""Build OpenCode's command line, and say where its hooks are installed.

loopctl runs it headless only.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType

from loopctl.agents.base import Agent, Command, Launch, Problem, Reader
from loopctl.agents.json_fields import items, table
from loopctl.agents.opencode import plugins
from loopctl.agents.opencode.events import OpenCodeReader
from loopctl.agents.opencode.hooks import HOOKS
from loopctl.agents.opencode.permissions import ALLOW_FLAG, permission_settings, redirection_settings, rules_allowing
from loopctl.agents.shared.arguments import has_flag, repeat_flag, values_of, without
from loopctl.agents.shared.permissions import parse_call
from loopctl.agents.shared.settings_files import parse_settings
from loopctl.errors import UsageError
from loopctl.system.atomic_files import write_atomic

# OpenCode has no flag for a plugin, so `headless` moves this one's value into the environment.
_PLUGIN_FLAG = "--loopctl-plugin"
_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
# This rule for every tool denies all calls, should turn.js not load. That plugin takes it out.
_LOCK = "?*"
_SESSION_ID = re.compile(r"ses_\w+", re.ASCII)
_ESCAPE_IN_URL = re.compile(r"%[0-9a-fA-F]{2}")
_ID_OF_NO_CONVERSATION = "ses_none"


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"

    hooks = HOOKS
    hook_events = MappingProxyType(
        {
            "start": "chat.message",
            "prompt": "chat.message",
            "command": "tool.execute.before",
            "tool": "tool.execute.after",
            "compact": "experimental.session.compacting",
            "stop": "session.idle",
            "end": "dispose",
        }
    )
    # A project's own plugins reach no worktree, unless they are committed.
    hooks_are_shared = True
    instruction_file = "AGENTS.md"

    def headless(self, launch: Launch) -> Command:
        _refuse_what_skips_plugins(launch)
        arguments = without(launch.arguments, "--format", "--dir", ALLOW_FLAG, _PLUGIN_FLAG)
        folder = os.path.realpath(launch.start_folder)
        if _ESCAPE_IN_URL.search(folder):
            raise UsageError(f"OpenCode would read {folder} as a URL, and work elsewhere", "Use another agent here.")
        argv = [self.program, "run", *arguments, "--format", "json", "--dir", folder]
        if not has_flag(arguments, "--title"):
            argv += ["--title", "loopctl"]  # The model would be asked for one.
        if launch.conversation and not has_flag(arguments, "--session", "-s", "--continue", "-c"):
            is_valid = _SESSION_ID.fullmatch(launch.conversation)
            argv += ["--session", launch.conversation if is_valid else _ID_OF_NO_CONVERSATION]
        settings = {"folder": folder, "lock": _LOCK, **permission_settings(launch), **redirection_settings(launch)}
        env = {_CONFIG_VARIABLE: _config_with_plugins(launch), "LOOPCTL_OPENCODE_TURN": json.dumps(settings)}
        return Command(tuple(argv), env)

    def reader(self) -> Reader:
        return OpenCodeReader()

    @contextmanager
    def hooks_for_turn(self, launch: Launch, hook_commands: Mapping[str, str]) -> Iterator[list[str] | None]:
        missing = plugins.not_installed(self._with_a_name_here(hook_commands))
        if not missing:
            yield []
            return
        path = os.path.join(launch.scratch, "opencode-hooks.js")
        write_atomic(path, plugins.hooks_plugin(missing), durable=False)
        yield [_PLUGIN_FLAG, path]

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        rules = []
        for call in map(parse_call, denied):
            rules += rules_allowing(call)
        return shlex.join(repeat_flag(ALLOW_FLAG, dict.fromkeys(rules)))

    def user_hook_file(self) -> str:
        return plugins.installed_plugin_path()

    def hook_plugin(self, hook_commands: Mapping[str, str]) -> bytes | None:
        return plugins.hooks_plugin(self._with_a_name_here(hook_commands))

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        if plugins.plugins_are_off_in_environment():
            return [Problem("OPENCODE_PURE is set, which turns OpenCode's plugins off", "Run `unset OPENCODE_PURE`.")]
        return []

    def _with_a_name_here(self, hook_commands: Mapping[str, str]) -> dict[str, str]:
        return {event: command for event, command in hook_commands.items() if event in self.hook_events}


def _refuse_what_skips_plugins(launch: Launch) -> None:
    if has_flag(launch.arguments, "--pure", "--attach") or plugins.plugins_are_off_in_environment():
        raise UsageError(
            "With --pure, --attach or OPENCODE_PURE, OpenCode wouldn't load the plugin with loopctl's permissions",
            "Leave that out, or run OpenCode unrestricted with `--agent-cmd 'opencode run ...'`.",
        )


def _config_with_plugins(launch: Launch) -> str:
    """Add to whatever the user has in the variable."""
    given = os.environ.get(_CONFIG_VARIABLE, "").strip() or "{}"
    config = parse_settings(given)
    if config is None:
        raise UsageError(f"{_CONFIG_VARIABLE} is not a JSON object", "Correct it, or unset it.")
    ours = [plugins.TURN_PLUGIN, *map(Path, values_of(launch.arguments, _PLUGIN_FLAG))]
    config["plugin"] = [*items(config, "plugin"), *(path.as_uri() for path in ours)]
    permission = config.get("permission")
    rules = {"*": permission} if isinstance(permission, str) else table(permission)
    config["permission"] = {**rules, _LOCK: "deny"}
    return json.dumps(config)


AGENT = OpenCode()
