"""Build Copilot CLI's command line, and say where its hooks are installed.

loopctl runs it headless only.
"""

import json
import os
import shlex
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType

from loopctl.agents.base import Agent, Command, Launch, Problem, Reader
from loopctl.agents.copilot.events import ANNOUNCEMENT, CopilotReader
from loopctl.agents.copilot.hooks import HOOKS, copilot_home, user_hook_file
from loopctl.agents.copilot.permissions import arguments_allowing, permission_arguments
from loopctl.agents.copilot.plugin import write_plugin
from loopctl.agents.shared.arguments import conversation_id, has_flag, without
from loopctl.agents.shared.permissions import parse_call
from loopctl.agents.shared.settings_files import not_installed_in, read_settings

# With one of these the user chooses the conversation. The last is refused beside any of the others.
_CONVERSATION_FLAGS = ("--resume", "-r", "--continue", "--session-id", "--trust-folder")
_PRINT_THEN_RUN = ("/bin/sh", "-c", 'printf "%s\\n" "$1"; shift; exec "$@"', "sh")
_PROJECT_SETTINGS = (
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
)


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    program = "copilot"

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
            "end": "SessionEnd",
        }
    )
    # A project's own hooks need trust, and reach no worktree unless they are committed.
    hooks_are_shared = True
    instruction_file = "AGENTS.md"

    def headless(self, launch: Launch) -> Command:
        arguments = without(launch.arguments, "--output-format")
        argv = [self.program, *permission_arguments(launch), *arguments, "--output-format", "json"]
        if not has_flag(arguments, "--no-ask-user"):
            argv.append("--no-ask-user")
        if not has_flag(arguments, "-C"):
            argv += ["-C", launch.start_folder]  # A conversation would go on in the folder where it began.
        if has_flag(arguments, *_CONVERSATION_FLAGS):
            return Command(tuple(argv))
        if launch.conversation:
            return _announcing(conversation_id(launch.conversation), argv, "--resume")
        return _announcing(str(uuid.uuid4()), argv, "--session-id")

    def reader(self) -> Reader:
        return CopilotReader()

    @contextmanager
    def hooks_for_turn(self, launch: Launch, hook_commands: Mapping[str, str]) -> Iterator[list[str] | None]:
        missing = self.hook_entries(not_installed_in(user_hook_file(), hook_commands))
        # A project's `disableAllHooks` counts only in a trusted folder, so it is no reason to leave ours out.
        if _disabling_hooks(_users_files()):
            yield None
        elif missing:
            yield write_plugin(launch.scratch, "loopctl-hooks", missing)
        else:
            yield []

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        arguments = []
        for call in map(parse_call, denied):
            arguments += arguments_allowing(call)
        return shlex.join(dict.fromkeys(arguments))

    def user_hook_file(self) -> str:
        return user_hook_file()

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        paths = [*_users_files(), *(os.path.join(checkout, name) for name in _PROJECT_SETTINGS)]
        remedy = "Remove `disableAllHooks` from that file."
        return [Problem(f"{path} sets disableAllHooks", remedy) for path in _disabling_hooks(paths)]


def _users_files() -> list[str]:
    return [user_hook_file(), os.path.join(copilot_home(), "settings.json")]


def _disabling_hooks(paths: list[str]) -> list[str]:
    return [path for path in paths if read_settings(path).get("disableAllHooks") is True]


def _announcing(conversation: str, argv: list[str], flag: str) -> Command:
    """Have the output begin with the conversation's id, without which a turn that is killed could not be continued."""
    announcement = json.dumps({"type": ANNOUNCEMENT, "sessionId": conversation})
    return Command((*_PRINT_THEN_RUN, announcement, *argv, f"{flag}={conversation}"))


AGENT = Copilot()
