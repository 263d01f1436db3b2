"""Build Gemini CLI's command line, and say where its hooks are installed.

loopctl runs it headless only.
"""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType

from loopctl.agents.base import Agent, Command, Launch, Problem, Reader
from loopctl.agents.gemini import settings
from loopctl.agents.gemini.events import GeminiReader
from loopctl.agents.gemini.extension import linked_extension
from loopctl.agents.gemini.hooks import HOOKS
from loopctl.agents.gemini.policy import ALLOW_FLAG, SHELL_TOOL, displaced_policies, write_policy
from loopctl.agents.shared.arguments import conversation_id, has_flag, repeat_flag, without
from loopctl.agents.shared.permissions import ToolCall, commands_to_allow, parse_call
from loopctl.agents.shared.settings_files import not_installed_in

_EDIT_TOOLS = ("write_file", "replace")


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"

    hooks = HOOKS
    hook_events = MappingProxyType(
        {
            "start": "SessionStart",
            "prompt": "BeforeAgent",
            "command": "BeforeTool",
            "tool": "AfterTool",
            "compact": "PreCompress",
            "stop": "AfterAgent",
            "end": "SessionEnd",
        }
    )
    # A project's own settings reach no worktree, unless they are committed.
    hooks_are_shared = True
    hook_file_allows_comments = True
    after_install = "Gemini CLI runs hooks only in folders that you have told it to trust."
    instruction_file = "GEMINI.md"
    settings_in_start_folder = (".gemini/settings.json", ".geminiignore")

    def headless(self, launch: Launch) -> Command:
        arguments = without(launch.arguments, "--output-format", "-o", ALLOW_FLAG)
        argv = [self.program, *arguments, "--output-format", "stream-json", "--include-directories", launch.outbox]
        if launch.folder:
            argv += ["--include-directories", _avoid_commas(launch.worktree, launch.start_folder)]
        if not has_flag(arguments, "--approval-mode", "--yolo", "-y"):
            argv += ["--approval-mode", "auto_edit"]
        if launch.conversation and not has_flag(arguments, "--resume", "-r"):
            argv += ["--resume", conversation_id(launch.conversation)]
        for path in (*displaced_policies(launch), write_policy(launch)):
            argv += ["--policy", _avoid_commas(path, launch.start_folder)]
        return Command(tuple(argv))

    def reader(self) -> Reader:
        return GeminiReader()

    @contextmanager
    def hooks_for_turn(self, launch: Launch, hook_commands: Mapping[str, str]) -> Iterator[list[str] | None]:
        missing = self.hook_entries(not_installed_in(settings.user_file(), hook_commands))
        if settings.what_disables_hooks(launch.start_folder, hook_commands.values()):
            yield None
        elif not missing:
            yield []
        elif settings.restricts_extensions(launch.start_folder):
            yield None
        else:
            with linked_extension(launch.scratch, missing) as name:
                loads_only_those_named = has_flag(launch.arguments, "--extensions", "-e")
                yield ["--extensions", name] if loads_only_those_named else []

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        rules = []
        for call in map(parse_call, denied):
            rules += _rules_allowing(call)
        return shlex.join(repeat_flag(ALLOW_FLAG, dict.fromkeys(rules)))

    def user_hook_file(self) -> str:
        return settings.user_file()

    def hook_entries(self, hook_commands: Mapping[str, str]) -> dict[str, list[dict[str, object]]]:
        entries = super().hook_entries(hook_commands)
        # The automatic kind fires before every request to the model, which would undo the tool hook's throttle.
        for entry in entries.get("PreCompress", ()):
            entry["matcher"] = "manual"
        return entries

    def hook_timeout(self, event: str) -> int:
        """Return milliseconds."""
        return super().hook_timeout(event) * 1000

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        return settings.why_hooks_are_off(checkout, hook_commands.values())


def _avoid_commas(path: str, start_folder: str) -> str:
    """Leave out the part in common with the start folder if a comma, which may be there, would split the path."""
    if "," in path:
        return os.path.relpath(path, start_folder)
    return path


def _rules_allowing(call: ToolCall) -> list[str]:
    if call.tool in _EDIT_TOOLS:
        return []  # These are allowed already. When one is denied, it is for a build file, which no allowance opens.
    if call.tool == SHELL_TOOL and (commands := commands_to_allow(call.subject)):
        return [f"{SHELL_TOOL}({command})" for command in commands]
    return [call.tool]


AGENT = Gemini()
