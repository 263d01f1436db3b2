"""Build Claude Code's command lines, and say where its hooks are installed."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from types import MappingProxyType

from loopctl.agents.base import Agent, Command, LastWord, Launch, Problem, Reader
from loopctl.agents.claude import settings
from loopctl.agents.claude.events import ClaudeReader
from loopctl.agents.claude.hooks import HOOKS
from loopctl.agents.claude.transcript import last_word
from loopctl.agents.claude.verify_permission import allowing_hooks, exact_rules
from loopctl.agents.json_fields import items, table
from loopctl.agents.shared.arguments import conversation_id, has_flag, prompt_argument, values_of, without
from loopctl.agents.shared.permissions import ToolCall, allowed_commands, commands_to_allow, nearest_folder, parse_call
from loopctl.errors import LoopctlError
from loopctl.system.atomic_files import write_atomic

# Six retries take about half a minute: a blip doesn't end a long turn, and an outage is left to the driver, which
# shows its waits.
_HEADLESS_ENV = {"CLAUDE_CODE_MAX_RETRIES": "6"}
# Claude Code gives up after 8 continuations without a tool call. loopctl has its own limits.
_INTERACTIVE_ENV = {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "1000000"}
_HOOKS_OFF_FLAGS = ("--bare", "--safe-mode")
_HEADLESS_FLAGS = ("--print", "-p")
_FILE_TOOLS = ("Read", "Write", "Edit", "NotebookEdit")
_NEVER_WRITABLE = re.compile(r"/\.git/|/\.claude/(?!worktrees/)")
_RESUME_COMMAND = "loopctl-resume.md"


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    program = "claude"

    hooks = HOOKS
    hook_events = MappingProxyType(
        {
            "start": "SessionStart",
            "prompt": "UserPromptSubmit",
            "command": "PreToolUse",
            "tool": "PostToolUse",
            "failure": "PostToolUseFailure",
            "compact": "PreCompact",
            "stop": "Stop",
            "error": "StopFailure",
            "end": "SessionEnd",
        }
    )
    hook_file_takes_any_encoding = True
    reports_usage_windows = True
    instruction_file = "CLAUDE.md"
    settings_in_start_folder = (".claude/settings.json",)

    def headless(self, launch: Launch) -> Command:
        argv = [self.program, "--add-dir", *_other_folders(launch), *_default_options(launch)]
        if launch.max_cost is not None:
            # The extra millionth keeps rounding from making the budget smaller, or zero.
            argv += ["--max-budget-usd", f"{launch.max_cost + 1e-6:.6f}"]
        argv += launch.arguments
        argv += ["--print", "--output-format", "stream-json", "--verbose"]
        return Command(tuple(argv), _unless_set(_HEADLESS_ENV))

    def reader(self) -> Reader:
        return ClaudeReader()

    @contextmanager
    def hooks_for_turn(self, launch: Launch, hook_commands: Mapping[str, str]) -> Iterator[list[str] | None]:
        users_settings: dict[str, object] = {}
        with suppress(LoopctlError):  # Claude Code gets the user's flag as it is, and reports what is wrong with it.
            users_settings = _users_settings(launch)
        if _hooks_are_off(launch, users_settings):
            yield None
        elif has_flag(launch.arguments, "--settings"):
            # A second --settings would replace the user's. Unlike a merged copy, a plugin leaves its meaning to
            # Claude Code, and one mistyped key in it doesn't drop our hooks.
            yield self._hooks_as_plugin(launch, hook_commands)
        else:
            yield ["--settings", self._write_settings(launch, {}, hook_commands)]

    def interactive(self, launch: Launch, prompt: str, hook_commands: Mapping[str, str]) -> Command | None:
        users_settings = _users_settings(launch)
        arguments = without(launch.arguments, "--settings")
        if _hooks_are_off(launch, users_settings) or has_flag(arguments, *_HEADLESS_FLAGS):
            return None
        first_message = prompt_argument(prompt)
        if first_message is None:
            return None
        settings_path = self._write_settings(launch, users_settings, hook_commands)
        argv = [self.program, *_allow_editing(_other_folders(launch)), *_default_options(launch), *arguments]
        argv += ["--settings", settings_path, "--", first_message]
        return Command(tuple(argv), _unless_set(_INTERACTIVE_ENV))

    def last_word(self, transcript_path: str, offset: int) -> LastWord | None:
        return last_word(transcript_path, offset)

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        rules = []
        folders = []
        for call in map(parse_call, denied):
            is_on_a_file = call.tool in _FILE_TOOLS and os.path.isabs(call.subject)
            if not is_on_a_file:
                rules += _rules_allowing(call)
            elif call.tool == "Read" or not _NEVER_WRITABLE.search(call.subject):
                folders.append(nearest_folder(call.subject))
        arguments = []
        if rules:
            arguments += ["--allowedTools", *dict.fromkeys(rules)]
        if folders:
            arguments += ["--add-dir", *dict.fromkeys(folders)]
        return shlex.join(arguments)

    def user_hook_file(self) -> str:
        return settings.user_file()

    def hook_file(self, checkout: str) -> str:
        return settings.local_file(checkout)

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        return settings.why_hooks_are_off(checkout)

    def command_files(self, checkout: str) -> dict[str, str]:
        return {os.path.join(checkout, ".claude", "commands", _RESUME_COMMAND): _RESUME_COMMAND}

    def _write_settings(
        self, launch: Launch, users_settings: dict[str, object], hook_commands: Mapping[str, str]
    ) -> str:
        """Write the user's --settings and our hooks into one file, because only the last --settings counts."""
        hooks = dict(table(users_settings, "hooks"))
        for event, ours in self._hooks_of_launch(launch, hook_commands).items():
            hooks[event] = [*items(hooks, event), *ours]
        path = os.path.join(launch.scratch, "claude-settings.json")
        write_atomic(path, json.dumps({**users_settings, "hooks": hooks}).encode(), durable=False, mode=0o600)
        return path

    def _hooks_as_plugin(self, launch: Launch, hook_commands: Mapping[str, str]) -> list[str]:
        """Return the arguments that load our hooks as a plugin, less installed ones, which would run twice."""
        may_ignore_installed = has_flag(launch.arguments, "--setting-sources")
        if not may_ignore_installed:
            hook_commands = settings.not_installed(launch.start_folder, hook_commands)
        hooks = self._hooks_of_launch(launch, hook_commands)
        if not hooks:
            return []
        folder = os.path.join(launch.scratch, "claude-plugin")
        manifest = {"name": "loopctl", "hooks": hooks}
        path = os.path.join(folder, ".claude-plugin", "plugin.json")
        write_atomic(path, json.dumps(manifest).encode(), durable=False)
        return ["--plugin-dir", folder]

    def _hooks_of_launch(self, launch: Launch, hook_commands: Mapping[str, str]) -> dict[str, list[dict[str, object]]]:
        entries = self.hook_entries(hook_commands)
        for entry in allowing_hooks(launch.verify_commands):
            entries.setdefault(self.hook_events["command"], []).append(entry)
        return entries


def _hooks_are_off(launch: Launch, users_settings: dict[str, object]) -> bool:
    if users_settings.get("disableAllHooks") or has_flag(launch.arguments, *_HOOKS_OFF_FLAGS):
        return True
    return bool(settings.why_hooks_are_off(launch.start_folder))


def _default_options(launch: Launch) -> list[str]:
    """Return options to go before the user's. Of a repeated option Claude Code takes the last, or joins the lists."""
    options = ["--allowedTools", *map(_command_rule, allowed_commands(launch.may_push))]
    options += exact_rules(launch.verify_commands)
    if launch.conversation:
        options += ["--resume", conversation_id(launch.conversation)]
    return [*options, "--permission-mode", "acceptEdits"]


def _other_folders(launch: Launch) -> list[str]:
    """List what it must be able to edit besides the folder that it starts in."""
    return [launch.outbox, launch.worktree] if launch.folder else [launch.outbox]


def _allow_editing(folders: list[str]) -> list[str]:
    """Open folders by rules, since with --add-dir the interface would begin with a question about trusting them."""
    spellings = dict.fromkeys([*folders, *map(os.path.realpath, folders)])
    return ["--allowedTools", *(f"Edit(/{settings.literal_in_rule(folder)}/**)" for folder in spellings)]


def _rules_allowing(call: ToolCall) -> list[str]:
    if call.tool == "Bash" and (commands := commands_to_allow(call.subject)):
        return [_command_rule(command) for command in commands]
    return [call.tool]


def _command_rule(command: str) -> str:
    return f"Bash({command} *)"


def _users_settings(launch: Launch) -> dict[str, object]:
    given = values_of(launch.arguments, "--settings")
    if not given:
        return {}
    return settings.read_settings_flag(given[-1], launch.start_folder)


def _unless_set(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: setting for name, setting in variables.items() if name not in os.environ}


AGENT = Claude()
