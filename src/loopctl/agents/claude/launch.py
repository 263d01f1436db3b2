"""Claude Code."""

import json
import os
import re
import shlex
import sys
from collections.abc import Mapping
from types import MappingProxyType

from loopctl.agents.base import Agent, Command, Launch, Problem, Reader
from loopctl.agents.claude.events import ClaudeReader
from loopctl.agents.json_fields import items, parse, table
from loopctl.agents.shared.arguments import conversation_id, has_flag, prompt_argument, take_values
from loopctl.agents.shared.permissions import allowed_commands, commands_in, folder_of, split_call
from loopctl.agents.shared.settings_files import read_settings
from loopctl.errors import LoopctlError, UsageError
from loopctl.repository import find_repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import read_text

MANAGED_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"

# About half a minute: a blip doesn't end a long turn, and an outage is left to the driver, which shows its waits.
_HEADLESS_ENV = {"CLAUDE_CODE_MAX_RETRIES": "6"}
# Claude Code gives up after 8 continuations without a tool call. loopctl has its own limits.
_INTERACTIVE_ENV = {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "1000000"}
_HOOKS_OFF_FLAGS = ("--bare", "--safe-mode")
_HOOKS_OFF_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_FILE_TOOLS = ("Read", "Write", "Edit", "NotebookEdit")
_PROTECTED = re.compile(r"/\.git/|/\.claude/(?!worktrees/)")
"""No allowance opens these to writing."""


class Claude(Agent):
    name = program = "claude"
    title = "Claude Code"
    hook_events = MappingProxyType(
        {"start": "SessionStart", "tool": "PostToolUse", "compact": "PreCompact", "stop": "Stop", "end": "SessionEnd"}
    )

    def headless(self, launch: Launch) -> Command:
        protocol = ("--print", "--output-format", "stream-json", "--verbose")
        limit = () if launch.max_cost is None else ("--max-budget-usd", f"{launch.max_cost + 1e-6:.6f}")
        argv = (self.program, "--add-dir", launch.outbox, *_options(launch), *limit, *launch.arguments, *protocol)
        return Command(argv, _unless_set(_HEADLESS_ENV))

    def reader(self) -> Reader:
        return ClaudeReader()

    def interactive(self, launch: Launch, prompt: str, hook_commands: Mapping[str, str]) -> Command | None:
        # Only the last --settings counts, so the user's is merged into ours.
        given, arguments = take_values(launch.arguments, "--settings")
        settings = _given_settings(given[-1], launch.worktree) if given else {}
        hooks_are_off = settings.get("disableAllHooks") or self.hook_problems(launch.worktree, hook_commands)
        first_message = prompt_argument(prompt)
        if first_message is None or hooks_are_off or has_flag(arguments, *_HOOKS_OFF_FLAGS, "--print", "-p"):
            return None
        hooks = table(settings, "hooks")
        hooks |= {event: [*items(hooks, event), *ours] for event, ours in self.hook_entries(hook_commands).items()}
        path = os.path.join(launch.scratch, "claude-settings.json")
        write_atomic(path, json.dumps({**settings, "hooks": hooks}).encode(), durable=False, mode=0o600)
        # With --add-dir, every launch would open with a question about trusting the outbox.
        outbox = ("--allowedTools", *(f"Edit(/{form(launch.outbox)}/**)" for form in (str, os.path.realpath)))
        argv = (self.program, *outbox, *_options(launch), *arguments, "--settings", path, "--", first_message)
        return Command(argv, _unless_set(_INTERACTIVE_ENV))

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        rules, folders = [], []
        for tool, subject in map(split_call, denied):
            if tool == "Bash":
                rules += [f"Bash({command} *)" for command in commands_in(subject)] or [tool]
            elif tool in _FILE_TOOLS and os.path.isabs(subject):
                if tool == "Read" or not _PROTECTED.search(subject):
                    folders.append(folder_of(subject))
            else:
                rules.append(tool)
        groups = (("--allowedTools", rules), ("--add-dir", folders))
        return shlex.join(word for flag, values in groups if values for word in (flag, *dict.fromkeys(values)))

    def hook_file(self, checkout: str) -> str:
        return os.path.join(checkout, ".claude", "settings.local.json")

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        problems = [
            (f"{name} is set, which turns Claude Code's hooks off", f"Run `unset {name}`.")
            for name in _HOOKS_OFF_VARIABLES
            if os.environ.get(name, "").lower() in ("1", "true", "yes", "on")
        ]
        managed = os.path.join(MANAGED_FOLDER, "managed-settings.json")
        if read_settings(managed).get("allowManagedHooksOnly") is True:
            problems.append((f"{managed} allows only managed hooks", "Ask your administrator to allow others."))
        for path in (managed, *self._settings_files(checkout)):
            if (disabled := read_settings(path).get("disableAllHooks")) is not None:
                if disabled is True:
                    problems.append((f"{path} sets disableAllHooks", "Remove `disableAllHooks` from that file."))
                break
        return problems

    def _settings_files(self, checkout: str) -> list[str]:
        """Strongest first. A linked worktree takes the main checkout's local settings."""
        try:
            main = find_repository(checkout).root
        except LoopctlError:
            main = checkout
        user = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
        shared = (os.path.join(folder, "settings.json") for folder in (os.path.join(checkout, ".claude"), user))
        return [self.hook_file(main), self.hook_file(checkout), *shared]


def _options(launch: Launch) -> list[str]:
    """Of a repeated option Claude Code takes the last, or joins the lists."""
    rules = [f"Bash({command} *)" for command in allowed_commands(launch.may_push)]
    resume = ["--resume", conversation_id(launch.conversation)] if launch.conversation else []
    return ["--allowedTools", *rules, *resume, "--permission-mode", "acceptEdits"]


def _unless_set(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: setting for name, setting in variables.items() if name not in os.environ}


def _given_settings(given: str, worktree: str) -> dict[str, object]:
    hint = "Give Claude Code's --settings a JSON object, or a file that holds one."
    try:
        settings = parse(given if given.lstrip().startswith("{") else read_text(os.path.join(worktree, given)).text)
    except FileNotFoundError:
        raise UsageError(f"The settings file {os.path.join(worktree, given)} doesn't exist", hint) from None
    if not isinstance(settings, dict):
        raise UsageError(f"--settings {given} is not a JSON object", hint)
    return settings
